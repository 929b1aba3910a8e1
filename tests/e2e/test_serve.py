"""`memtrack serve`, read by Go's pprof and by Prometheus."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support import BUILD, Profile, run, runtime
from support.phases import RECORDED, phases
from support.pprof import pprof, pprof_total
from support.services import Service, free_port, wait_until

SERVE = [BUILD / "memtrack", "serve"]
PROFILE = Profile(Path("profile"), None)


@contextlib.contextmanager
def serving(*flags, listen="127.0.0.1:0"):
    with subprocess.Popen(
        [*SERVE, "profile", "--listen", listen, *flags], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield int(re.fullmatch(r"http://.*:(\d+)/\n", server.stdout.readline())[1])
        finally:
            server.terminate()
    assert server.returncode == 0


def get(port, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode("latin1")


@pytest.fixture
def service():
    with Service([phases()], env=RECORDED) as running:
        yield running


def total(port, path):
    _, body = get(port, f"/debug/pprof/{path}")
    Path("got.pb.gz").write_bytes(body.encode("latin1"))
    return pprof_total("got.pb.gz")


def test_pprof_shows_the_bytes_of_the_summary(service):
    with serving() as port:
        for _ in range(2):
            service.ask("more")
            totals = PROFILE.json()["totals"]
            assert (
                pprof_total(f"http://127.0.0.1:{port}/debug/pprof/heap") == totals["leaked_bytes"] > 9_000_000
            )
            assert total(port, "allocs") == totals["allocated_bytes"]


def test_a_frame_keeps_an_address_of_its_own_from_one_scrape_to_the_next(service):
    def addresses():
        text = pprof(f"http://127.0.0.1:{port}/debug/pprof/allocs", "-raw")
        return {place: address for address, place in re.findall(r"\d+: (0x\w+) M=\d+ (\S+ \S+)", text)}

    with serving() as port:
        first = addresses()
        service.ask("more")
        second = addresses()
    assert first.items() < second.items()
    assert len(set(second.values())) == len(second) > 3


def test_seconds_and_a_window_that_counts_back(service):
    service.ask("first")
    with serving() as port:
        later = threading.Timer(1.5, service.ask, ["more"])
        later.start()
        assert total(port, "heap?seconds=4") == 1_000_000
        later.join()
    service.ask("last")
    assert PROFILE.json("--from", "-2s")["totals"]["allocated_bytes"] == 1_000_000


def test_prometheus_scrapes_the_totals(service):
    with serving() as port:
        own = free_port()
        job = {
            "job_name": "m",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{port}"]}],
        }
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{own}",
        ]

        def scraped():
            time.sleep(0.2)
            with contextlib.suppress(ConnectionError):
                status, body = get(own, "/api/v1/query?query=%7B__name__=~%22memtrack_.*%22%7D")
                rows = json.loads(body)["data"]["result"] if status == 200 else []
                return {row["metric"]["__name__"]: int(row["value"][1]) for row in rows}

        with subprocess.Popen([runtime("prometheus"), *flags], stderr=subprocess.DEVNULL) as prometheus:
            try:
                figures = wait_until(scraped)
            finally:
                prometheus.kill()

    totals = PROFILE.json()["totals"]
    assert figures["memtrack_live_bytes"] == totals["leaked_bytes"]
    assert figures["memtrack_allocations_total"] == totals["allocations"]
    assert (figures["memtrack_events_lost_total"], figures["memtrack_recording"]) == (0, 1)


def test_it_refuses_what_it_is_not_for(service):
    with serving("--host", "profiler.internal") as port:
        assert (
            get(port, "/metrics", Host="localhost:1")[0]
            == get(port, "/metrics", Host="Profiler.internal")[0]
            == 200
        )
        for host in ("evil.example", "127.0.0.1.evil.example", "evil.example@127.0.0.1", ""):
            assert get(port, "/metrics", Host=host)[0] == 403
        assert get(port, "/", "POST")[0] == 405
        assert {get(port, path)[0] for path in ("/runs/1/run", "/../../etc/passwd", "/report.html")} == {404}
        assert {get(port, f"/debug/pprof/heap?seconds={text}")[0] for text in ("0", "-1", "301", "x")} == {
            400
        }
        assert get(port, "/", Padding="x" * 17_000)[0] == 431
        with contextlib.ExitStack() as idle:
            for _ in range(40):
                last = idle.enter_context(socket.create_connection(("127.0.0.1", port), timeout=20))
            assert last.recv(1) == b""


@pytest.mark.parametrize(("listen", "has_source"), [(":0", True), ("0.0.0.0:0", False)])
def test_source_text_stays_on_loopback(service, listen, has_source):
    with serving(listen=listen) as port:
        status, page = get(port, "/")
    assert (status, "hold_table" in page, "only the source has" in page) == (200, True, has_source)


def test_wrong_calls(service):
    assert "is not ADDRESS:PORT" in run([*SERVE, "profile", "--listen", "localhost"], status=2).stderr
    assert "nowhere" in run([*SERVE, "nowhere"], status=2).stderr
    with serving() as port:
        assert "Address already in use" in run([*SERVE, "profile", "--listen", f":{port}"], status=2).stderr
