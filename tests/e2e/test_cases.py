"""Runs each program in tests/cases."""

import pytest

from programs.collectors import preload, with_and_without_collector
from support import record
from support.cases import CASES


@with_and_without_collector
@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_case(case, collector):
    case.check(record([case.build()], env=preload(collector), status=case.status))
