"""Calls and little else: recursion, methods and a generator."""


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Switch:
    state = False

    def flip(self):
        self.state = not self.state
        return self.state


def flips(switch, count):
    for _ in range(count):
        yield switch.flip()


fibonacci(35)
for _ in range(50_000):
    sum(flips(Switch(), 200))
