"""The program of docs/tutorial-python.md. It prices 20,000 orders, and its memory grows with each one."""

import functools
import mmap
from pathlib import Path


def load_prices(order: int) -> list[float]:
    return [order + item / 100 for item in range(100)]


@functools.cache
def prices_of(order: int) -> list[float]:
    return load_prices(order)


def rss_mib() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20


def main() -> None:
    total = 0.0
    for order in range(1, 20001):
        total += sum(prices_of(order)) - min(prices_of(order))
        if order % 5000 == 0:
            print(f"{order} orders: RSS {rss_mib()} MiB")


main()
