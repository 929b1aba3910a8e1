"""For each line of input it allocates for a moment, and prints the seconds that this took."""

import sys
import time

print("ready", flush=True)
for _ in sys.stdin:
    start = time.process_time()
    total = sum(len((n * 0.5, [n], {"n": n})) for n in range(300_000))
    print(time.process_time() - start, flush=True)
