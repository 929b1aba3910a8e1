"""Each `make_` function's objects are kept in another way. None of this code may run for the scan."""

import collections
import threading
import weakref

COUNT = 12_000


def make_attribute(n):
    return "a" * 300 + str(n)


def make_slot(n):
    return "s" * 300 + str(n)


def make_captured(n):
    return "c" * 300 + str(n)


def make_local(n):
    return "l" * 300 + str(n)


def make_linked(n):
    return "k" * 300 + str(n)


def make_of_class(n):
    return "o" * 300 + str(n)


def make_buffer():
    return bytearray(20_000)


class Session:
    seen = collections.deque()  # noqa: RUF012

    def __init__(self, n):
        self.number = n
        self.history = make_attribute(n)

    def __getattr__(self, name):
        print("ran __getattr__")

    @property
    def __dict__(self):
        print("ran __dict__")

    def __repr__(self):
        print("ran __repr__")


class Upload:
    __slots__ = ("__weakref__", "body", "title")

    def __init__(self, n):
        self.title = make_slot(n)
        self.body = make_buffer() if n % 50 == 0 else None


class Link:
    def __init__(self, rest, load):
        self.rest = rest
        self.load = load


def on_failure(rows):
    return lambda: rows


def work(ready):
    pending = [make_local(n) for n in range(COUNT)]
    ready.set()
    threading.Event().wait()
    return pending


watched = weakref.WeakSet()
sessions = {n: Session(n) for n in range(COUNT)}
uploads = {"today": [Upload(n) for n in range(COUNT)]}
watched.update(uploads["today"])
handlers = [on_failure(make_captured(n)) for n in range(COUNT)]
head = None
for n in range(COUNT):
    head = Link(head, make_linked(n))
    Session.seen.append(make_of_class(n))
ready = threading.Event()
threading.Thread(target=work, args=(ready,), daemon=True).start()
ready.wait()
