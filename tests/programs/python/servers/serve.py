"""Serves an app, asks it for pages, and is killed.

With a FILE and a LINE after the name of the app, it first prints what tracemalloc finds under that line.
"""

import gc
import http.client
import importlib
import os
import signal
import socket
import sys
import threading
import tracemalloc

import uvicorn

WARM_UP, REQUESTS = 50, 2000
TRACED_FRAMES = 12


def ask(port):
    client = http.client.HTTPConnection("127.0.0.1", port)
    for number in range(WARM_UP + REQUESTS):
        if number == WARM_UP and sys.argv[2:]:
            tracemalloc.start(TRACED_FRAMES)
        client.request("GET", f"/page/{number}")
        assert client.getresponse().read().startswith(b'{"size"')
    if tracemalloc.is_tracing():
        gc.collect()
        under_line = tracemalloc.Filter(True, sys.argv[2], int(sys.argv[3]), all_frames=True)
        snapshot = tracemalloc.take_snapshot()
        tracemalloc.stop()
        print(sum(trace.size for trace in snapshot.filter_traces([under_line]).traces), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)


app = importlib.import_module(f"{sys.argv[1]}_app").app
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
threading.Thread(target=ask, args=[listener.getsockname()[1]]).start()
uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off")).run([listener])
