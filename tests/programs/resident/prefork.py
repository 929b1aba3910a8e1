"""A server whose workers share a table with their parent, and copy the part of it that they read."""

import os
import socket
import sys

table = [str(number) for number in range(1_000_000)]
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
for _ in range(3):
    if not os.fork():
        break
cache = []
while True:
    with listener.accept()[0] as connection:
        start = len(cache) * 10_000 % len(table)
        cache.append("".join(table[start : start + 10_000]))
        connection.sendall(b"done")
