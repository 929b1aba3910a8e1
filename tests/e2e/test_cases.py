"""Runs each program in tests/cases."""

import pytest

from support import record
from support.cases import CASES
from support.collectors import preload, with_and_without_collector


@with_and_without_collector
@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_case(case, collector):
    case.check(record([case.build()], env=preload(collector), status=case.status))
