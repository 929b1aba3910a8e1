"""Each kept object is made just after one of its kind has died. Prints the bytes that each function keeps."""

import gc
import json
import sys

COUNT = 20_000
kept = [None] * COUNT * 5


def tuples(n):
    return (None, n, None)


def lists(_):
    return []


def floats(n):
    return (n * 0.5 + 1) * 0.5


def dicts(n):
    return {"key": n}


def integers(n):
    return n + 100_000


def garbage(n):
    grown = {"a": n}
    grown.update(b=1, c=2, d=3, e=4, f=5)
    return (None, n, None), [], n * 0.5 + 1, {"key": n}, n + 100_000


def main():
    sizes, slots = {}, iter(range(len(kept)))
    for make in (tuples, lists, floats, dicts, integers):
        for number in range(COUNT):
            # A full collection resets some of the lists.
            if not number % 4000:
                gc.collect()
            garbage(7)
            kept[next(slots)] = made = make(7)
        sizes[make.__name__] = COUNT * sys.getsizeof(made)
    print(json.dumps(sizes))


main()
