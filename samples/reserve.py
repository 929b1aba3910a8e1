"""Asks for 500 MiB that it never touches, and fills 100 MiB. Only the second takes up RAM."""

import mmap

MIB = 1024 * 1024


def reserve_scratch() -> mmap.mmap:
    return mmap.mmap(-1, 500 * MIB, flags=mmap.MAP_PRIVATE)


def load_rows() -> bytes:
    return b"x" * (100 * MIB)


if __name__ == "__main__":
    scratch, rows = reserve_scratch(), load_rows()
