"""Keeps an index of $USERS small records for every 100 of $KEEP, beside more garbage than that."""

import os

COUNT = int(os.environ["USERS"]) * int(os.environ["KEEP"]) // 100


def render(user):
    return [f"{user}:{row}" for row in range(20)]


def build_index():
    chain = None
    for user in range(COUNT):
        render(user)
        chain = {"id": user, "score": user * 0.5, "next": chain}
    return chain


index = build_index()
