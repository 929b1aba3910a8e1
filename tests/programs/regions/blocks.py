import contextlib

import memtrack


def load(size):
    return bytearray(size)


older = load(9_000_000)
with memtrack.region("größe"):
    load(3_000_000)
    kept = load(1_000_000)
    with memtrack.paused():
        load(20_000_000)
with contextlib.suppress(KeyError), memtrack.region("raises"):
    load(2_000_000)
    raise KeyError
load(30_000_000)
print(memtrack.active())
