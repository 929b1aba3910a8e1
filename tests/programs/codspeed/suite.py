"""Each of pytest-codspeed's ways to mark a benchmark."""

import pytest


def fill(size):
    return bytearray(size)


def test_fixture(benchmark):
    benchmark(fill, 2_000_000)


@pytest.mark.benchmark
def test_marked():
    fill(3_000_000)


@pytest.mark.parametrize("size", [1_000_000, 4_000_000])
def test_pedantic(benchmark, size):
    benchmark.pedantic(fill, args=(size,))
