"""Real programs give the same output and status as without memtrack, and no event is lost."""

import re
import shutil
import signal
import urllib.request
from pathlib import Path

import pytest

from support import ROOT, record, run, runtime
from support.marks import quick_only
from support.services import free_port, recorded_server, wait_until
from workloads import WORKLOADS


def assert_whole(profile, processes):
    report = profile.json()
    assert report["quality"]["events_lost"] == 0
    assert len(report["processes"]) >= processes
    assert report["quality"]["stacks_complete"] > 99 * report["quality"]["stacks_truncated"]


def assert_same(command, processes, before_each=lambda: None):
    before_each()
    alone = run(command, status=None)
    before_each()
    profile = record(command, status=alone.status)
    for stream in ("stdout", "stderr"):
        assert sorted(getattr(profile.process, stream).splitlines()) == sorted(
            getattr(alone, stream).splitlines()
        )
    assert_whole(profile, processes)
    return alone


@pytest.mark.extended
def test_make_of_this_project():
    build = Path("build").absolute()
    command = ["env", "-u", "MAKEFLAGS", "make", "-j2", "-C", ROOT, f"BUILD={build}", "CFLAGS=-O0"]
    assert assert_same(command, 300, lambda: shutil.rmtree(build, ignore_errors=True)).status == 0


def test_npm_ls():
    # Node's warnings hold its pid.
    command = ["env", "NODE_NO_WARNINGS=1", runtime("npm"), "--prefix", ROOT, "--no-update-notifier", "ls"]
    assert "typescript@" in assert_same(command, 1).stdout


def test_git_gc():
    def new_repository():
        shutil.rmtree("repository", ignore_errors=True)
        shutil.copytree(ROOT / "symbolizer", "repository")
        for arguments in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "t"],
        ):
            run([runtime("git"), "-C", "repository", *arguments])

    assert assert_same(["git", "-C", "repository", "gc"], 5, new_repository).status == 0
    assert "count: 0\n" in run(["git", "-C", "repository", "count-objects", "-v"]).stdout
    run(["git", "-C", "repository", "fsck"])


def test_redis_with_a_background_save():
    port = str(free_port())
    client = [runtime("redis-cli"), "-h", "127.0.0.1", "-p", port]
    with recorded_server(
        [runtime("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""],
        int(port),
        signal.SIGTERM,
    ) as profile:
        run([runtime("redis-benchmark"), *client[1:], "-n", "5000", "-t", "lpush", "-q"])
        run([*client, "bgsave"])
        wait_until(lambda: "rdb_bgsave_in_progress:0" in run([*client, "info", "persistence"]).stdout)
        assert "rdb_last_bgsave_status:ok" in run([*client, "info", "persistence"]).stdout
        assert run([*client, "llen", "mylist"]).stdout == "5000\n"
    assert_whole(profile, 2)


def test_nginx_with_workers():
    port = free_port()
    temporary = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    Path("nginx.conf").write_text(
        "daemon off; worker_processes 2; pid nginx.pid; events {}"
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; return 200 $uri; }} }}"
    )
    nginx = shutil.which("nginx", path="/usr/sbin") or runtime("nginx")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with recorded_server(
        [nginx, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"], port, signal.SIGQUIT
    ) as profile:
        for i in range(2000):
            assert direct.open(f"http://127.0.0.1:{port}/{i}").read() == f"/{i}".encode()
    assert_whole(profile, 3)
    assert sum(process["totals"]["allocations"] for process in profile.json()["processes"][1:]) >= 2000


@pytest.mark.parametrize(
    "module", quick_only(["test_os"], ["test_threading", "test_subprocess", "test_os", "test_signal"])
)
def test_cpythons_own_tests(module):
    def outcomes(process):
        return re.findall(
            r"^(?:(?:FAIL|ERROR): .*|Ran \d+ tests|OK.*|FAILED.*)", process.stderr, re.MULTILINE
        )

    command = ["/usr/bin/python3", "-m", "unittest", f"test.{module}"]
    if not list(Path("/usr/lib").glob(f"python3*/test/{module}.py")):
        runtime("libpython3.11-testsuite")
    alone = run(command, status=None)
    profile = record(command, status=None)
    assert (outcomes(profile.process), profile.process.status) == (outcomes(alone), alone.status)
    assert re.match(r"Ran [1-9]\d+ tests", outcomes(alone)[-2])
    assert profile.json()["quality"]["events_lost"] == 0


def test_mapped_peak_of_tsc_is_near_nodes_heap_total():
    Path("report.js").write_text("process.on('exit', () => console.log(process.memoryUsage().heapTotal));")
    node, *arguments = next(workload for workload in WORKLOADS if workload.name == "tsc").command(runtime)
    profile = record([node, "-r", "./report.js", *arguments])
    mapped, heap_total = (
        profile.json("--memory", "mapped")["totals"]["peak_bytes"],
        int(profile.process.stdout),
    )
    print(mapped, heap_total)
    assert mapped == pytest.approx(heap_total, rel=0.1)
