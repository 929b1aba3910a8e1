"""Leaks in real services: the first suspect is the line, with about the bytes that tracemalloc finds."""

import signal
from pathlib import Path

import pytest

from support import ROOT, record, run, runtime
from support.python_packages import install_packages

SERVERS = ROOT / "tests/programs/python/servers"
PACKAGES = ["django==5.2.*", "fastapi", "uvicorn", "sqlalchemy[asyncio]==2.0.*", "aiosqlite"]
KINDS = ["django", "fastapi"]
pytestmark = [pytest.mark.extended, pytest.mark.xdist_group("python servers")]


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return install_packages(tmp_path_factory.mktemp("servers"), "py313", *PACKAGES)


def serve(runner, packages, leak, *arguments):
    Path("shop.db").unlink(missing_ok=True)
    command = [runtime("py313"), "-B", SERVERS / "serve.py", *arguments]
    return runner(command, env={**packages, "LEAK": leak}, status=-signal.SIGKILL)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("leak", ["dicts", "rows", "tasks"])
def test_the_first_suspect_is_the_leak(packages, kind, leak):
    file, ending = (f"{kind}_app.py", "# load") if leak == "rows" else ("leaks.py", f"# {leak}")
    lines = (SERVERS / file).read_text().splitlines()
    [line] = (number for number, text in enumerate(lines, 1) if text.endswith(ending))

    first = serve(record, packages, leak, kind).json()["leak_suspects"][0]

    traced = int(serve(run, packages, leak, kind, SERVERS / file, line).stdout)
    print(f"{kind} {leak}: {first['value'] / traced:.2f} of tracemalloc's {traced} bytes")
    assert (Path(first["file"]).name, first["line"]) == (file, line)
    assert first["value"] == pytest.approx(traced, rel=0.25)


@pytest.mark.parametrize("kind", KINDS)
def test_no_leak_gives_no_suspect(packages, kind):
    summary = serve(record, packages, "none", kind).json()
    assert (summary["leak_suspects"], summary["warnings"]) == ([], [])
