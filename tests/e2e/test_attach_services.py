"""Real servers are attached to while they leak under load, and no request fails."""

import subprocess
from pathlib import Path

import pytest

from support import BUILD, Profile, line_of
from support.marks import quick_only
from support.shops import PROGRAMS, SHOPS, load_until_exit, warm_shop


@pytest.mark.parametrize("duration", quick_only(["3s"], ["3s", "10s"]))
@pytest.mark.parametrize("name", SHOPS)
def test_the_first_suspect_is_the_leak(name, duration):
    with warm_shop(name) as (pid, request):
        words = ["attach", str(pid), "--duration", duration, "--no-report"]
        with subprocess.Popen([BUILD / "memtrack", *words]) as tool:
            load_until_exit(tool, request)
        request()

    profile = Profile(Path("profile"), None)
    first = profile.json()["leak_suspects"][0]
    if name == "redis":
        assert first["module"].startswith("redis-"), first
    else:
        script = "shop.js" if name == "express" else "shop.py"
        assert (Path(first["file"]).name, first["line"]) == (script, line_of(PROGRAMS / script, "LEAK"))
