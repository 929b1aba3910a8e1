"""`@pytest.mark.memory_limit("10 MB")` fails a test whose own peak is higher.

With `resident="10 MB"`, beside that or alone, it limits what the test's own memory takes in RAM.
With `lost=0`, it fails a test that leaves native blocks which nothing points to.
"""

import itertools
import json
import os
import re
import subprocess
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import memtrack
from memtrack import _programs

_SITES_SHOWN = 3
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?)(b?)|b|bytes?)?\s*", re.IGNORECASE)
_attempts = itertools.count(2)
_measured: set[str] = set()


def pytest_configure(config: Any) -> None:
    config.addinivalue_line(
        "markers",
        "memory_limit(size, resident=size, lost=size): under memtrack, fail a test that goes above these",
    )


def _limit_in_bytes(arguments: tuple[object, ...]) -> int:
    found = _SIZE.fullmatch(str(arguments[0])) if len(arguments) == 1 else None
    if not found:
        raise pytest.UsageError(f'memory_limit takes one size, such as "10 MB", and got {arguments}')
    number, prefix, binary, byte = found.groups()
    base = 1000 if byte and not binary else 1024
    return round(float(number) * int(base ** ("kmgt".index(prefix.lower()) + 1 if prefix else 0)))


def _limits(marker: Any) -> dict[str, int]:
    """By the name of the metric."""
    if unknown := marker.kwargs.keys() - {"resident", "lost"}:
        raise pytest.UsageError(
            f"memory_limit takes a size, resident=size and lost=size, and got {sorted(unknown)}"
        )
    limits = {name: _limit_in_bytes((size,)) for name, size in marker.kwargs.items()}
    return limits if limits and not marker.args else {"peak": _limit_in_bytes(marker.args), **limits}


def _call(program: list[str], *options: str) -> str:
    """Runs one of memtrack's commands on this run."""
    run = Path(os.environ["MEMTRACK_RUN"])
    path = _programs.find(program[0]) or program[0]
    command = [path, *program[1:], str(run.parents[1]), "--run", run.name, *options]
    with memtrack.paused():
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if process.returncode:
        pytest.fail(f"the test's memory could not be measured: {process.stderr}", pytrace=False)
    return process.stdout


def _measure(region: str, metric: str) -> Any:
    if metric == "lost":
        _call(["memtrack", "snapshot"], "--pid", str(os.getpid()), "--no-report")
    text = _call(["memtrack-symbolize"], f"--region={region}", "--metric", metric, "--format", "json")
    with memtrack.paused():
        return json.loads(text)


def _check(region: str, metric: str, limit: int) -> None:
    report = _measure(region, metric)
    size = report["totals"][f"{metric}_bytes"]
    if report["quality"]["events_lost"] or size is None:
        reason = "events were lost" if report["quality"]["events_lost"] else report[f"why_no_{metric}"]
        pytest.fail(f"the test's memory could not be measured: {reason}", pytrace=False)
    if size > limit:
        sites = [
            f"  {site['value']:,} bytes in {site['name']} ({site['file'] or site['module']}:{site['line']})"
            for site in report["top_sites"][:_SITES_SHOWN]
        ]
        what = metric if metric == "peak" else f"{metric} memory"
        pytest.fail(
            "\n".join([f"{what} of {size:,} bytes is over the limit of {limit:,}", *sites]), pytrace=False
        )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    marker = item.get_closest_marker("memory_limit")
    if not marker:
        yield
        return
    run_test = item.runtest

    def run_within_limit() -> None:
        limits = _limits(marker)
        if not memtrack.active():
            warnings.warn("memory_limit is checked only under `memtrack run`", stacklevel=1)
            run_test()
            return
        region = item.nodeid[-200:] + (f" #{next(_attempts)}" if item.nodeid[-200:] in _measured else "")
        _measured.add(region)
        with memtrack.region(region):
            run_test()
        for metric, limit in limits.items():
            _check(region, metric, limit)

    item.runtest = run_within_limit
    yield
    item.runtest = run_test
