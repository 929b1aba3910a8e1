"""Folded stacks, and questions about them."""


def _is_named(frame, name):
    """`f` names the frames `f`, `f(int)` and `f (file:line)`."""
    return frame == name or frame.startswith((f"{name}(", f"{name} ("))


def _holds(stack, names):
    rest = iter(stack)
    return all(any(_is_named(frame, name) for frame in rest) for name in names)


class Stacks(dict):
    """Maps each stack, a tuple of frames from the root down, to its value."""

    @classmethod
    def parse(cls, folded):
        stacks = cls()
        for line in filter(None, folded.split("\n")):
            frames, value = line.rsplit(" ", 1)
            stack = tuple(frames.split(";"))
            stacks[stack] = stacks.get(stack, 0) + int(value)
        return stacks

    def holding(self, *names):
        """The stacks that hold these functions in this order, with or without others between them."""
        return Stacks({stack: value for stack, value in self.items() if _holds(stack, names)})

    def total(self, *names):
        return sum(self.holding(*names).values())

    def below(self, name):
        """The stacks that hold this function, cut to start at its outermost frame."""
        stacks = Stacks()
        for stack, value in self.holding(name).items():
            tail = stack[next(i for i, frame in enumerate(stack) if _is_named(frame, name)) :]
            stacks[tail] = stacks.get(tail, 0) + value
        return stacks

    def frames(self):
        return {frame for stack in self for frame in stack}
