"""Keeps so many MB of small records. For each line of input it prints its longest pause since the last."""

import gc
import select
import sys
import time

BYTES_FOR_A_RECORD = 400


class Record:
    def __init__(self, number):
        self.number = number
        self.name = f"record number {number}"
        self.scores = [number, 1, 2, 3, 4, 5, 6, 7]


def walk():
    """What objgraph and pympler do."""
    seen, layer = set(), [sys.modules]
    while layer := [
        each for each in gc.get_referents(*layer) if not (id(each) in seen or seen.add(id(each)))
    ]:
        pass


gc.disable()
records = {number: Record(number) for number in range(int(sys.argv[1]) * 1_000_000 // BYTES_FOR_A_RECORD)}
print("ready", flush=True)
last, longest = time.perf_counter(), 0.0
while True:
    line = sys.stdin.readline() if select.select([sys.stdin], [], [], 0.001)[0] else None
    if line == "":
        break
    if line == "peer\n":
        walk()
    longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    if line:
        print(longest, flush=True)
        longest = 0
