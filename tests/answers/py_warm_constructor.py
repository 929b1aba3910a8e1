# From 3.13 on, a warm call of a class runs `__init__` without leaving the interpreter.
# bytes: 30000000
import time


class Tile:
    def __init__(self):
        self.pixels = bytearray(30_000)  # ANSWER


tiles = []
while len(tiles) < 1000:
    tiles.append(Tile())
    time.sleep(0.0003)
