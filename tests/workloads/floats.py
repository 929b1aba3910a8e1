"""Arithmetic on floats and nothing else, which loses most when Python's free lists are kept empty."""


def orbit(steps):
    x, y, dx, dy = 1.0, 0.0, 0.0, 1.0
    for _ in range(steps):
        pull = 0.001 / (x * x + y * y) ** 1.5
        dx, dy = dx - x * pull, dy - y * pull
        x, y = x + dx * 0.001, y + dy * 0.001
    return x, y


orbit(10_000_000)
