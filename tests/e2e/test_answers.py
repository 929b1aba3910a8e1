"""Each program in tests/answers has one memory problem, and memtrack's first answer must name its line.

That line ends in `ANSWER`. The opening comment can say more:

    list: leak_suspects | top_sites    the list of the JSON summary; by default the first
    view: FLAGS                        for memtrack-symbolize
    bytes: N                           the entry's value, within 25%
    kept-by: NAME                      a step of the entry's `retained_by` holds this text
    flags: FLAGS                       for the interpreter or the compiler
    env: NAME=VALUE ...
    exit: 0 | SIGABRT
"""

import json
import re
import shlex
import signal
from pathlib import Path

import pytest

from support import LIBRARY, ROOT, SYMBOLIZE, compile_program, run, runtime

# The first of each is in the default suite.
INTERPRETERS = {
    ".js": ["node24", "node", "node20", "node22", "node26"],
    ".py": ["py313", "py39", "py310", "py311", "py312", "py314", "py315", "py313t", "py314t"],
}
WITHOUT_NUMPY = ["py315", "py313t"]


def cases():
    for source in sorted((ROOT / "tests/answers").iterdir()):
        for index, interpreter in enumerate(INTERPRETERS.get(source.suffix, [None])):
            if "import numpy" in source.read_text() and interpreter in WITHOUT_NUMPY:
                continue
            marks = [pytest.mark.extended] if index else []
            yield pytest.param(source, interpreter, id=f"{source.name}-{interpreter or 'cc'}", marks=marks)


@pytest.mark.parametrize(("source", "interpreter"), list(cases()))
def test_the_first_answer_is_the_line_at_fault(source, interpreter, page):
    text = source.read_text()
    keys = dict(re.findall(r"^(?://|#) (list|view|bytes|kept-by|flags|env|exit): (.*)$", text, re.MULTILINE))
    (line,) = [number for number, words in enumerate(text.splitlines(), 1) if words.endswith("ANSWER")]
    flags, view, variables = (shlex.split(keys.get(key, "")) for key in ("flags", "view", "env"))
    ending = keys.get("exit", "0")

    run(
        [runtime(interpreter), *flags, source] if interpreter else [compile_program(source, *flags)],
        env={**dict(word.split("=", 1) for word in variables), "LD_PRELOAD": LIBRARY},
        status=-signal.Signals[ending] if ending.startswith("SIG") else int(ending),
    )

    summary = json.loads(run([SYMBOLIZE, "profile", "-f", "json", "-o", "-", *view]).stdout)
    entries = summary[keys.get("list", "leak_suspects")]
    assert [(Path(entry["file"] or "").name, entry["line"]) for entry in entries[:1]] == [(source.name, line)]
    if "bytes" in keys:
        assert entries[0]["value"] == pytest.approx(int(keys["bytes"]), rel=0.25)
    if "kept-by" in keys:
        assert any(keys["kept-by"] in step for step in entries[0]["retained_by"])

    lines = run([SYMBOLIZE, "profile"]).stdout.splitlines()
    assert f"{source.name}:{line})" in "\n".join(lines[:10])
    assert text.splitlines()[line - 1].strip()[:40] in "\n".join(lines[:10])
    # The paths of a scan are shown even if they do not fit.
    assert len(lines) < 40 or "MEMTRACK_RETAINERS=1" in variables
    assert max(len(line) for line in lines) <= 80

    page.open(Path("profile/report.html").absolute().as_uri())
    assert page.text("#finding-site").endswith(f"{source.name}:{line}")
    assert page.text("#site-source mark").endswith("ANSWER")
    assert all(page.is_on_screen(part) for part in ("#headline", "#finding-site", "#site-source mark"))
