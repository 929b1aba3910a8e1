"""The SVG flamegraph, in a real browser."""

import json
from pathlib import Path

from support import record, run, runtime, sample

DRIVER = Path(__file__).with_name("drive_flamegraph.js")


def test_zoom_and_search():
    runtime("playwright-core")
    record([sample("leak")]).symbolize("--format", "svg", "--memory", "heap", "-o", "peak.svg")

    seen = json.loads(run([runtime("node"), DRIVER, runtime("chromium"), "peak.svg"]).stdout)

    assert seen["problems"] == []
    assert seen["initial"] == seen["reset"] == {"open_session": 67, "parse_request": 33}
    assert seen["zoomed"] == {"open_session": 0, "parse_request": 100}
    # One match lies under the other, so its bytes count once.
    assert seen["nested"]["frames"] == ["handle_request", "parse_request"]
    assert "150,000 bytes" in seen["nested"]["status"]
    assert seen["absent"] == {"frames": [], "status": "No match"}
