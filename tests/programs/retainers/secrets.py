"""The secret comes from the environment, and goes wherever a program can put data."""

import os
import types

secret = os.environ["SECRET"]


class Bag:
    pass


class Mirror(dict):
    def __init__(self):
        self.__dict__ = self


def load():
    return bytearray(1_000_000)


bag, mirror = Bag(), Mirror()
setattr(bag, secret, load())
mirror[secret] = load()
held = [secret * 100_000, {secret: load()}, {(secret, 1): load()}, types.SimpleNamespace(**{secret: load()})]
