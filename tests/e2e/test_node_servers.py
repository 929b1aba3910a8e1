"""Leaks in real servers: the first suspect is the line, with about the bytes that a heap snapshot retains."""

import functools
import json
import shutil
import signal
from pathlib import Path

import pytest

from support import ROOT, record, run, runtime
from support.wrappers import assert_no_wrapper_leads

SERVERS = ROOT / "tests/programs/node/servers"
LEAKS = ["map", "listener", "string", "timer", "buffer"]
ENDINGS = {"exit": 0, "SIGKILL": -signal.SIGKILL}
PACKAGES = {"express": ["express@5"], "next": ["next@16", "react@19", "react-dom@19"]}
ENV = {"NEXT_TELEMETRY_DISABLED": "1", "NODE_ENV": "production"}
ROUTE = """import { answer } from "../../leaks.js";
export const dynamic = "force-dynamic";
export const GET = () => new Response(answer());
"""
extended = pytest.mark.extended


@pytest.fixture(scope="module")
def command_of(tmp_path_factory):
    @functools.cache
    def install(kind):
        folder = tmp_path_factory.mktemp(kind)
        shutil.copytree(SERVERS, folder, dirs_exist_ok=True)
        (folder / "package.json").write_text("{}")
        if kind in PACKAGES:
            run([runtime("npm"), "install", "--ignore-scripts", *PACKAGES[kind]], cwd=folder)
        if kind == "next":
            (folder / "app/page").mkdir(parents=True)
            (folder / "app/page/route.js").write_text(ROUTE)
            run([runtime("node22"), "node_modules/next/dist/bin/next", "build"], cwd=folder, env=ENV)
        return (runtime("node22"), folder / "serve.js", kind)

    return install


@functools.cache
def snapshot_bytes(command, leak):
    """All that is reachable at the end of a run without memtrack."""
    run([*command, "snapshot"], env={**ENV, "LEAK": leak})
    snapshot = json.loads(Path("end.heapsnapshot").read_text())
    fields = snapshot["snapshot"]["meta"]["node_fields"]
    return sum(snapshot["nodes"][fields.index("self_size") :: len(fields)])


def suspects(command, leak, ending):
    profile = record([*command, ending], env={**ENV, "LEAK": leak}, status=ENDINGS[ending])
    return profile.json()["leak_suspects"]


@pytest.mark.xdist_group("node servers")
@pytest.mark.parametrize(
    ("kind", "leak", "ending"),
    [
        pytest.param(
            kind,
            leak,
            ending,
            marks=[] if (kind, leak, ending) == ("http", "timer", "SIGKILL") else [extended],
        )
        for kind in ("http", *PACKAGES)
        for leak in LEAKS
        for ending in ENDINGS
    ],
)
def test_the_first_suspect_is_the_leak(command_of, kind, leak, ending):
    command = command_of(kind)
    lines = (SERVERS / "leaks.js").read_text().splitlines()
    [line] = (number for number, text in enumerate(lines, 1) if text.endswith(f"// {leak}"))

    first = suspects(command, leak, ending)[0]

    retained = snapshot_bytes(command, leak) - snapshot_bytes(
        command, "emptyTimer" if leak == "timer" else "none"
    )
    print(f"{kind} {leak} {ending}: {first['value'] / retained:.2f} of the snapshot's {retained} bytes")
    assert (Path(first["file"]).name, first["line"]) == ("leaks.js", line)
    assert first["value"] == pytest.approx(retained, rel=0.25)


@pytest.mark.xdist_group("node servers")
@pytest.mark.parametrize("ending", ["exit", pytest.param("SIGKILL", marks=extended)])
@pytest.mark.parametrize("kind", ["http", *(pytest.param(kind, marks=extended) for kind in PACKAGES)])
def test_a_server_without_a_leak_has_no_suspect(command_of, kind, ending):
    assert suspects(command_of(kind), "none", ending) == []


@extended
@pytest.mark.xdist_group("node servers")
def test_no_wrapper_leads_on_express(command_of):
    assert_no_wrapper_leads(record([*command_of("express"), "exit"], env={**ENV, "LEAK": "buffer"}))
