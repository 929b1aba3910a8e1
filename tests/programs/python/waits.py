"""Native threads allocate while Python calls wait. The two libraries are built from extension.c."""

import ctypes
import threading

engine, other = ctypes.CDLL("./engine.so"), ctypes.CDLL("./other.so")


def first_query():
    engine.run_in_thread(10_000_000, None, None)


def second_query():
    engine.run_in_thread(20_000_000, None, None)


def one_of_two():
    engine.run_in_thread(30_000_000, engine.meet, engine.meet)


def unrelated():
    other.call_twice(engine.meet)


first_query()
second_query()

bystander = threading.Thread(target=lambda: engine.stand_by())
bystander.start()
one_of_two()
bystander.join()

engine.start_in_background(40_000_000)
unrelated()
