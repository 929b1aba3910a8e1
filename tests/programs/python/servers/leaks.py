"""What each request of a service leaves behind. $LEAK names the kind, and its line ends in that name."""

import asyncio
import os

LEAK = os.environ["LEAK"]
kept = []


async def wait_for_reply(reply):
    await reply


def leak(number, load_rows):
    page = [{"row": row, "text": f"row {row}", "cells": (row, row * 0.5)} for row in range(100)]
    if LEAK == "dicts":
        kept.extend([{"user": number + n, "seen": n * 0.5} for n in range(40)])  # dicts
    rows = load_rows()  # rows
    if LEAK == "rows":
        kept.extend(rows)
    return len(page) + len(rows)


def start_tasks():
    loop = asyncio.get_running_loop()
    for _ in range(10 if LEAK == "tasks" else 0):
        kept.append(loop.create_task(wait_for_reply(loop.create_future())))  # tasks
