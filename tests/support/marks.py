"""Leaves most of a matrix to `make test-extended`."""

import pytest


def quick_only(quick, every):
    return [each if each in quick else pytest.param(each, marks=pytest.mark.extended) for each in every]
