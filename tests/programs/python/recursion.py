"""Prints how deep recursion gets: under the default limit, in a small thread, and with a large limit."""

import sys
import threading
from array import array

BYTE = array("b", [0])


def descend(depth):
    try:
        return descend(depth + 1)
    except RecursionError:
        return depth


def after():
    return BYTE * 1_000_000


print(descend(0))
threading.stack_size(1 << 20)
thread = threading.Thread(target=lambda: print(descend(0)))
thread.start()
thread.join()
# Before 3.11 each call is a native one anyway, and Python itself overflows its stack not far above this.
sys.setrecursionlimit(300_000 if sys.version_info >= (3, 11) else 10_000)
print(descend(0))
kept = after()
