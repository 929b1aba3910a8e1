"""A worker thread leaks in a frame that never ends, while the main thread waits for its input."""

import sys
import threading
import time

kept = []


def serve():
    while True:
        garbage = [str(n) for n in range(300)]
        for n in range(300):
            kept.append((n * 0.5, len(garbage), n, n))  # LEAK
        time.sleep(0.002)


threading.Thread(target=serve, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
