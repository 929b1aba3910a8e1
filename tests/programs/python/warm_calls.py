"""Allocates 200 times in each kind of call that the interpreter specializes, on the lines with a comment."""

from array import array

BYTE = array("b", [0])


class Shape:
    def __init__(self):
        BYTE * 10_000  # __init__

    @property
    def area(self):
        return BYTE * 10_000  # area

    def __getitem__(self, index):
        return BYTE * 10_000  # __getitem__

    def method(self, *, by_name):
        return BYTE * 10_000  # method


class Proxy:
    def __getattribute__(self, name):
        return BYTE * 10_000  # __getattribute__


def inner():
    yield BYTE * 10_000  # inner


def outer():
    yield from inner()


def main():
    proxy = Proxy()
    for _ in range(200):
        shape = Shape()
        _ = shape.area, shape[0], shape.method(by_name=1), proxy.anything
        for _ in outer():
            pass


main()
