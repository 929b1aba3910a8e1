"""Real servers are attached to while they leak under load, and no request fails."""

import contextlib
import itertools
import socket
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, Profile, line_of, runtime
from support.commands import environment
from support.marks import quick_only
from support.services import wait_until

PROGRAMS = ROOT / "tests/programs/attach"


def exchange(request):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("socket")
        client.sendall(request)
        return b"".join(iter(lambda: client.recv(65536), b""))


def get(_):
    assert b" 200 OK\r\n" in exchange(b"GET / HTTP/1.0\r\n\r\n")


def store(number):
    assert exchange(b"SET key%d %s\r\nQUIT\r\n" % (number, b"v" * 2000)) == b"+OK\r\n+OK\r\n"


SERVERS = {
    "express": (["node22", PROGRAMS / "shop.js"], get),
    "gunicorn": (["gunicorn", "--bind", "unix:socket", "--pythonpath", PROGRAMS, "shop"], get),
    "redis": (["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""], store),
}


@contextlib.contextmanager
def started(program, *words):
    env = environment({"PYTHONDONTWRITEBYTECODE": "1"})
    with subprocess.Popen([runtime(program), *map(str, words)], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(Path("socket").exists)
            yield server.pid
        finally:
            server.terminate()


@pytest.mark.parametrize("duration", quick_only(["3s"], ["3s", "10s"]))
@pytest.mark.parametrize("name", SERVERS)
def test_the_first_suspect_is_the_leak(name, duration):
    command, request = SERVERS[name]
    numbers = itertools.count()
    with started(*command) as pid:
        for number in itertools.islice(numbers, 200):
            with contextlib.suppress(*([ConnectionRefusedError] if number < 100 else [])):
                request(number)
        pid = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip() or pid
        words = ["attach", str(pid), "--duration", duration, "--no-report"]
        with subprocess.Popen([BUILD / "memtrack", *words]) as tool:
            while True:
                request(next(numbers))
                with contextlib.suppress(subprocess.TimeoutExpired):
                    assert tool.wait(0.003) == 0
                    break
        request(next(numbers))

    profile = Profile(Path("profile"), None)
    first = profile.json()["leak_suspects"][0]
    if name == "redis":
        assert first["module"].startswith("redis-"), first
    else:
        script = "shop.js" if name == "express" else "shop.py"
        assert (Path(first["file"]).name, first["line"]) == (script, line_of(PROGRAMS / script, "LEAK"))
