import pytest

older = bytearray(30_000_000)


def build_table(size):
    return bytearray(size)


@pytest.mark.memory_limit("10 MB")
def test_within():
    build_table(5_000_000)


@pytest.mark.memory_limit("10 MB")
def test_over():
    build_table(20_000_000)


def test_unmarked():
    build_table(20_000_000)
