"""Records aarch64 programs under qemu, and symbolizes their profiles here. See docs/aarch64.md."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from support import ROOT, SYMBOLIZE, Profile, Stacks, record, run
from support.aarch64 import (
    OLDEST_CPU,
    PROTECTED,
    SYSROOT,
    cross_built,
    cross_compile,
    emulated,
    installed,
    record_emulated,
)
from support.aarch64_kernel import record_on_kernel
from support.cases import CASES
from support.marks import quick_only

# They share the cross build, and the one boot.
pytestmark = pytest.mark.xdist_group("aarch64")

PROGRAMS = ROOT / "tests/programs/aarch64"
PYTHON_314 = SYSROOT.with_name("aarch64-py314") / "bin/python3.14"
# What qemu-user cannot run, and why.
NEEDS_A_KERNEL = {
    "exec_chain": "exec fails",
    "exec_clean_env": "exec fails",
    "rlimit_address_space": "exec fails",
    "rlimit_file_size": "exec fails",
    "spawn_children": "exec fails",
    "plugin_same_address": "qemu does not give an unloaded library's address to the next",
    "rlimit_open_files": "qemu refuses the clone that gives the helper its own descriptors",
    "single_threaded": "qemu has a thread of its own, so unshare fails",
    "wait_all_children": "qemu refuses PR_SET_CHILD_SUBREAPER",
}
EMULATED_CASES = [case for case in CASES.values() if case.name not in NEEDS_A_KERNEL]
# The others meet the real signal frames, vdso and fork there.
KERNEL_CASES = [
    CASES[name] for name in [*NEEDS_A_KERNEL, "coroutine_stacks", "fork_threads", "signal_altstack"]
]


def compile_protected(source, *flags, output=None):
    return cross_compile(source, PROTECTED, *flags, output=output)


def stack_of(profile, size):
    """From main down, for the block of this size. The code that a handler returns to is `sigreturn`."""
    stacks = profile.stacks("allocated").below("main")
    (stack,) = (stack for stack, value in stacks.items() if value == size)
    unnamed = ("[unknown]", "__kernel_rt_sigreturn")
    return ";".join("sigreturn" if frame.startswith(unnamed) else frame for frame in stack if frame != "need")


def check_special_frames(profile):
    assert profile.process.stdout == "ok\n"
    assert [stack_of(profile, size) for size in range(1001, 1006)] == [
        "main;first_caller;leaf;sigreturn;handler",
        "main;second_caller;leaf;sigreturn;handler",
        "main;third_caller;leaf_with_locals;sigreturn;handler",
        "main;calls_assembly;[gap];without_cfi;block",
        "main;with_alloca;block",
    ]
    assert profile.json()["quality"]["stacks_truncated"] == 0


@pytest.mark.parametrize(
    "case",
    quick_only([case for case in EMULATED_CASES if case.name != "altstack_in_frame"], EMULATED_CASES),
    ids=str,
)
def test_case_with_signed_return_addresses(case):
    case.check(record_emulated([case.build(compile_protected)], protected=True, status=case.status))


@pytest.fixture(scope="module")
def on_kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    builders = {case.name: lambda case=case: case.build(compile_protected) for case in KERNEL_CASES}
    builders["frames"] = lambda: compile_protected(PROGRAMS / "frames.c")
    builders["yama"] = lambda: compile_protected(PROGRAMS / "yama.c")
    builders["attached"] = lambda: compile_protected(PROGRAMS / "attached.c")
    builders["test_inject"] = lambda: shutil.copy(cross_built("tests/test_inject"), ".")
    with pytest.MonkeyPatch.context() as patch:
        for name, build in builders.items():
            (folder / "jobs" / name).mkdir(parents=True)
            patch.chdir(folder / "jobs" / name)
            build()
        patch.chdir(folder)
        return record_on_kernel(folder / "jobs")


@pytest.mark.parametrize("case", KERNEL_CASES, ids=str)
@pytest.mark.extended
def test_case_on_a_kernel(case, on_kernel):
    profile = on_kernel[case.name]
    assert profile.process.status == case.status, profile.process.stderr
    case.check(profile)


@pytest.mark.extended
def test_special_frames_on_a_kernel(on_kernel):
    profile = on_kernel["frames"]
    check_special_frames(profile)
    assert "__kernel_rt_sigreturn" in profile.stacks("allocated").frames()
    (use_counter,) = struct.unpack_from("?", (profile.folder / "runs/1/run").read_bytes(), 14)
    assert use_counter
    assert list(profile.folder.glob("modules/libc.so.6-*")), "the collector harvested nothing"


@pytest.mark.extended
def test_a_thread_is_made_to_call_a_function_on_a_kernel(on_kernel):
    process = on_kernel["test_inject"].process
    assert (process.status, "Checks: 4, Failures: 0" in process.stdout) == (0, True), process.stdout


@pytest.mark.extended
def test_attaching_on_a_kernel(on_kernel):
    job = on_kernel["attached"]
    assert job.process.status == 0, job.process.stderr
    for run_id in "12":
        first = Profile(job.folder.with_name("recorded"), None).json("--run", run_id)["top_sites"][0]
        assert (first["name"], first["value"] % 1000) == ("keep", 0)


@pytest.mark.extended
def test_under_yama_only_a_program_with_retainers_is_scanned(on_kernel):
    job = on_kernel["yama"]
    assert re.fullmatch(
        r"snapshot 0\n.* not scanned, because Yama's ptrace_scope is 1\. Start the program with --retainers.*"
        r"snapshot 2\n.*cannot attach .* Yama's ptrace_scope is 1\. Attach as root.*attach 2\n.*",
        job.process.stderr,
        re.DOTALL,
    )
    allowed = Profile(job.folder.with_name("allowed"), None)
    assert len(list(allowed.folder.glob("runs/1/scan-*"))) == 2
    assert allowed.paths()["keep"] == ["table (yama)", "block from keep"]
    assert allowed.json()["totals"]["lost_bytes"] == 5000


@pytest.mark.parametrize(
    "flags", [[], [PROTECTED], ["-mbranch-protection=pac-ret+leaf+b-key"]], ids=["plain", "signed", "b-key"]
)
def test_special_frames(flags):
    check_special_frames(record_emulated([cross_compile(PROGRAMS / "frames.c", *flags)]))


def test_a_protected_build_runs_on_the_oldest_processor():
    program = compile_protected(PROGRAMS / "frames.c")
    check_special_frames(record_emulated([program], protected=True, cpu=OLDEST_CPU))


def test_the_stubs_claim_both_protections():
    stubs = cross_built("libmemtrack.so", PROTECTED).parent / "obj-preload/preload/hooks/heap.o"
    assert "AArch64 feature: BTI, PAC" in run(["readelf", "-n", stubs]).stdout


def test_a_scalable_frame_is_passed_by_its_frame_pointer():
    profile = record_emulated([cross_compile(PROGRAMS / "scalable_frame.c", "-march=armv8.2-a+sve")])
    assert stack_of(profile, 1006) == "main;outer;[gap];scalable"


@pytest.mark.parametrize("name", ["deep_recursion", "signal_altstack", "coroutine_stacks"])
def test_without_frame_pointers(name):
    program = CASES[name].build(lambda source, *flags: cross_compile(source, "-fomit-frame-pointer", *flags))
    CASES[name].check(record_emulated([program]))


@pytest.mark.parametrize("page", [16 << 10, 64 << 10])
def test_large_pages(page):
    case = CASES["cross_thread_free"]
    case.check(record_emulated([case.build(cross_compile)], options=["-p", page]))


def test_tagged_heap_pointers():
    profile = record_emulated(
        [cross_compile(PROGRAMS / "tagged.c")], env={"GLIBC_TUNABLES": "glibc.mem.tagging=3"}
    )
    assert (profile.stacks("allocated").total("main"), profile.stacks("leaked").total("main")) == (11_007, 7)


def test_fp_follows_signed_frame_records():
    program = compile_protected(PROGRAMS / "frames.c")
    profile = record_emulated([program], env={"MEMTRACK_UNWIND": "fp"})
    assert stack_of(profile, 1004) == "main;calls_assembly;without_cfi;block"
    assert stack_of(profile, 1005) == "main;with_alloca;block"
    assert profile.json()["quality"]["stacks_truncated"] == 0


def test_sampling_is_unbiased():
    """The smaller site gets some 3,700 samples, so 10% is six standard deviations."""
    program = cross_compile(ROOT / "tests/programs/sites.c", "-fno-ipa-cp")
    stacks = record_emulated([program], env={"MEMTRACK_SAMPLE": "64k"}, cpu=OLDEST_CPU).stacks("allocated")
    assert stacks.total("main", "large_block") == 40 * (10 << 20)
    assert stacks.total("main", "small_blocks") == pytest.approx(400_000 * 1000, rel=0.1)
    assert stacks.total("main", "kept_blocks") == pytest.approx(400_000 * 610, rel=0.1)


@pytest.mark.parametrize("name", ["test_stack_replay", "test_cfi"])
@pytest.mark.extended
def test_unit_tests(name):
    """The first holds the NEON comparer against plain C."""
    command = emulated([cross_built(f"tests/{name}")], cpu=OLDEST_CPU)
    assert "100%" in run(command, env={"CK_DEFAULT_TIMEOUT": 600}).stdout


SCRIPT = """\
def grab():
    return bytearray(1_000_000)
def items():
    yield grab()
kept = list(items())
"""


def python_stack(python, *options):
    Path("job.py").write_text(SCRIPT)
    profile = record_emulated([installed(python), "-S", "-B", *options, "job.py"], protected=True)
    assert profile.process.stderr == ""
    assert profile.json()["quality"]["stacks_truncated"] == 0
    (stack,) = (stack for stack, value in profile.stacks("allocated").items() if value == 1_000_001)
    Path(f"/tmp/perf-{profile.process.pid}.map").unlink(missing_ok=True)
    Path(f"/tmp/jit-{profile.process.pid}.dump").unlink(missing_ok=True)
    assert "[gap]" not in stack
    return [frame.replace(f"{Path.cwd()}/", "") for frame in stack if "job.py" in frame]


@pytest.mark.parametrize("python", [SYSROOT / "usr/bin/python3", PYTHON_314], ids=["3.11", "3.14"])
def test_python_has_its_lines(python):
    assert python_stack(python) == ["<module> (job.py:5)", "items (job.py:4)", "grab (job.py:2)"]


@pytest.mark.parametrize("option", ["perf", "perf_jit"])
def test_pythons_own_trampolines(option):
    assert [frame.split()[0] for frame in python_stack(PYTHON_314, "-X", option)] == [
        "<module>",
        "items",
        "grab",
    ]


@pytest.mark.parametrize("options", [[], ["--perf-prof-unwinding-info"]], ids=["plain", "unwind-records"])
def test_node(options):
    command = [SYSROOT / "usr/bin/node", "--allow-natives-syntax", *options, PROGRAMS / "tiers.js"]
    profile = record_emulated(command, cpu=OLDEST_CPU)
    assert (profile.process.stdout, profile.process.stderr) == ("", "")
    stacks = profile.stacks("allocated", "--memory", "heap")
    for size, path in enumerate([["interpreted"], ["optimized"], ["throughWasm", "fromWasm"]], 1):
        (stack,) = (
            stack for stack, value in stacks.holding("main", *path).items() if value == size * 1_000_000
        )
        assert "[gap]" not in stack
    assert f"optimized ({PROGRAMS}/tiers.js:8)" in stacks.frames()
    assert stacks.total("main", "v8::internal::Deoptimizer::New") > 0
    assert stacks.total("main", "v8::internal::Deoptimizer::DoComputeOutputFrames") > 0
    assert all("V8 had dropped" in cause for cause in re.findall(r"truncated, .*", profile.inspect()))


@pytest.mark.parametrize("machine", ["aarch64", "this one"])
@pytest.mark.extended
def test_the_symbolizer_gives_the_same_on_aarch64(machine):
    case = CASES["signal_altstack"]
    profile = (
        record_emulated([case.build(compile_protected)]) if machine == "aarch64" else record([case.build()])
    )
    here = profile.stacks("allocated")
    options = ["--format", "folded", "-o", "-", "--metric", "allocated"]
    there = run(
        emulated([cross_built("memtrack-symbolize"), profile.folder, *options], cpu=OLDEST_CPU)
    ).stdout
    assert Stacks.parse(there) == here
    assert here.total("main", "send_signal", "handler_block") > 0


def test_an_unknown_machine_is_a_clear_error():
    case = CASES["exit_immediate"]
    profile = record([case.build()], status=case.status)
    with open(profile.folder / "runs/1/run", "r+b") as control:
        control.seek(12)
        control.write(struct.pack("<H", 243))
    message = run([SYMBOLIZE, profile.folder], status=2).stderr
    assert "ELF machine 243" in message
    assert "x86-64 and aarch64" in message
