"""Allocates one block of a telling size in each shape of Python code. A comment gives the size."""

import asyncio
import ctypes
import multiprocessing
import threading
from array import array

BYTE = array("b", [0])
kept = []
libc = ctypes.CDLL(None)


def two_lines():
    kept.append(BYTE * 1_000_000)  # 1000000
    kept.append(BYTE * 2_000_000)  # 2000000


def generator():
    yield 0
    yield BYTE * 3_000_000  # 3000000


async def coroutine():
    await asyncio.sleep(0)
    kept.append(BYTE * 4_000_000)  # 4000000


def in_thread():
    kept.append(BYTE * 5_000_000)  # 5000000


def without_gil():
    libc.malloc(6_000_000)  # 6000000


def in_child():
    kept.append(BYTE * 7_000_000)  # 21000000


def start_children():
    for method in ("fork", "spawn", "forkserver"):
        child = multiprocessing.get_context(method).Process(target=in_child)
        child.start()
        child.join()
        assert child.exitcode == 0


def main():
    start_children()
    two_lines()
    list(generator())
    asyncio.run(coroutine())
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    without_gil()


if __name__ == "__main__":
    main()
