"""Damaged, foreign and oversized input gives what can be read and a warning, or one clear error."""

import os
import shutil
import struct
from collections import namedtuple
from pathlib import Path

import pytest

from support import LIBRARY, ROOT, SYMBOLIZE, Stacks, compile_program, record, run, runtime

BLOCKS = 300_000
TERABYTE = 1 << 40
EVENTS, METADATA, FOLDED_EVENTS, FOLDED_STACKS = range(4)
HEADER = struct.Struct("<4sIIIQQIIIIQ")
Chunk = namedtuple("Chunk", "path start end kind events sequence")


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return compile_program(
        ROOT / "tests/programs/damage_subject.c", output=tmp_path_factory.mktemp("bin") / "subject"
    )


@pytest.fixture(autouse=True)
def _remove_huge_files(tmp_path):
    """They are sparse, but pytest keeps its folders, and whatever copied them would fill a disk."""
    yield
    for path in tmp_path.rglob("*"):
        if path.lstat().st_size >= TERABYTE:
            path.unlink()


def record_alone(*command):
    """Records without a collector, so that nothing is harvested before the test has had its turn."""
    return record(command, env={"LD_PRELOAD": Path(shutil.copy(LIBRARY, ".")).absolute()})


def record_collected(*command):
    """Returns when the collector has moved everything into chunk files and stored the modules."""
    profile = record(command)
    assert profile.json()["quality"]["events_lost"] == 0
    return profile


def record_raw(*command):
    """The same, with each sealed segment in a raw chunk and in no other."""
    profile = record(command, env={"MEMTRACK_KEEP_RAW": "1"})
    for path in profile.folder.glob("runs/*/folded-*"):
        path.unlink()
    return profile


def leaks(profile):
    """The leaked bytes by stack, and the warnings."""
    process = run([SYMBOLIZE, profile.folder, "--format", "folded", "-o", "-", "--metric", "leaked"])
    return Stacks.parse(process.stdout), process.stderr


def chunks(profile, kind, prefix="[cbf]*"):
    found = []
    for path in profile.folder.glob(f"runs/*/{prefix}-*"):
        data, start = path.read_bytes(), 0
        while start < len(data):
            _, its_kind, _, events, sequence, *_, stored_size, _ = HEADER.unpack_from(data, start)
            found.append(Chunk(path, start, start + HEADER.size + stored_size, its_kind, events, sequence))
            start = found[-1].end
    return sorted((chunk for chunk in found if chunk.kind == kind), key=lambda chunk: chunk.sequence)


def garble(path, offset, size=8):
    data = bytearray(path.read_bytes())
    data[offset : offset + size] = bytes(byte ^ 0xFF for byte in data[offset : offset + size])
    path.write_bytes(data)


def garble_frame(chunk):
    garble(chunk.path, (chunk.start + HEADER.size + chunk.end) // 2)


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


SPOILERS = {
    "cut": cut_in_half,
    "garbled": lambda path: garble(path, 0, path.stat().st_size),
    "oversized": lambda path: (path.write_bytes(b""), os.truncate(path, TERABYTE)),
    "deleted": Path.unlink,
}


def test_a_damaged_chunk_loses_only_itself(subject):
    profile = record_raw(subject, BLOCKS)
    victim = chunks(profile, EVENTS)[1]
    garble_frame(victim)

    stacks, warnings = leaks(profile)

    assert profile.json()["quality"]["events_lost"] == victim.events > 0
    assert stacks.total("main", "leak_block") == stacks.total() == 10 * (BLOCKS - victim.events)
    assert f"{victim.events} events could not be read" in warnings


def record_folded(subject):
    """The program rests at its end, so that a busy machine has time to fold."""
    profile = record_collected("sh", "-c", f"{subject} {BLOCKS}; exec sleep 1")
    for path in profile.folder.glob("runs/*/backlog-*"):
        pytest.fail(f"{path} was not folded")
    return profile


def test_a_damaged_folded_chunk_loses_only_itself(subject):
    profile = record_folded(subject)
    every = chunks(profile, FOLDED_EVENTS)
    for victim in (copies := [chunk for chunk in every if chunk.sequence == every[len(every) // 2].sequence]):
        garble_frame(victim)

    assert leaks(profile)[0].total("main", "leak_block") == 10 * (BLOCKS - copies[0].events)
    assert profile.json()["quality"]["events_lost"] == copies[0].events


def test_damaged_folded_stacks_are_marked_and_their_bytes_stay(subject):
    profile = record_folded(subject)
    whole = leaks(profile)[0]
    for victim in chunks(profile, FOLDED_STACKS):
        garble_frame(victim)

    stacks, warnings = leaks(profile)

    assert stacks.total() == whole.total()
    assert stacks.total("[truncated]") > 5 * BLOCKS
    assert "held their outer frames is damaged" in warnings


def test_reading_goes_on_after_a_damaged_header(subject):
    profile = record_raw(subject, BLOCKS)
    victim = chunks(profile, EVENTS)[1]
    garble(victim.path, victim.start)

    stacks, warnings = leaks(profile)

    assert stacks.total("main", "leak_block") == 10 * (BLOCKS - victim.events)
    assert "1 chunks are missing" in warnings


@pytest.mark.parametrize("where", ["in a header", "in a frame", "between chunks"])
def test_a_cut_chunk_file_keeps_its_start(subject, where):
    profile = record_raw(subject, BLOCKS)
    every = chunks(profile, EVENTS)
    victim = every[-1]
    os.truncate(
        victim.path, {"in a header": victim.start + 9, "in a frame": victim.end - 1}.get(where, victim.start)
    )
    lost = sum(chunk.events for chunk in every if chunk.path == victim.path and chunk.start >= victim.start)

    stacks, warnings = leaks(profile)

    # The last event is a free of libc's.
    assert stacks.total("main", "leak_block") == 10 * (BLOCKS - lost + 1)
    assert "damaged" in warnings
    assert profile.json()["quality"]["events_lost"] > 0


@pytest.mark.parametrize("how", ["deleted", "garbled", "oversized"])
def test_the_loss_of_all_chunk_files_is_reported(subject, how):
    profile = record_collected(subject, 100)
    for path in profile.folder.glob("runs/*/[cbf]*-*"):
        SPOILERS[how](path)

    stacks, warnings = leaks(profile)

    assert stacks.total() == 0
    assert "chunks are missing" in warnings


def test_damaged_notes_are_read_from_their_spare(subject):
    profile = record_collected(subject, 100)
    for chunk in chunks(profile, METADATA):
        garble_frame(chunk)

    assert leaks(profile)[0].total("main", "leak_block") == 1000


def test_without_any_notes_the_totals_remain(subject):
    profile = record_collected(subject, 100)
    for chunk in chunks(profile, METADATA) + chunks(profile, METADATA, "spare"):
        garble_frame(chunk)

    stacks, warnings = leaks(profile)

    assert stacks.total() == stacks.total("[truncated]") == 1000
    assert "records of processes and modules could not be read" in warnings


@pytest.mark.parametrize("how", ["cut", "garbled"])
def test_a_damaged_pool_that_held_everything_is_named_in_the_error(subject, how):
    profile = record_alone(subject, 100)
    [ring_file] = profile.folder.glob("runs/*/rings-*")
    if how == "cut":
        os.truncate(ring_file, 100)
    else:
        garble(ring_file, 0)

    assert f"{ring_file.name} is damaged or cut short" in run([SYMBOLIZE, profile.folder], status=2).stderr


@pytest.mark.parametrize("how", SPOILERS)
def test_a_damaged_control_file_is_one_clear_error(subject, how):
    profile = record_alone(subject, 1)
    [control] = profile.folder.glob("runs/*/run")
    if how == "cut":
        os.truncate(control, 20)
    else:
        SPOILERS[how](control)

    [line] = run([SYMBOLIZE, profile.folder], status=2).stderr.splitlines()

    assert str(control) in line


def test_a_newer_format_is_refused_by_name(subject):
    profile = record_alone(subject, 1)
    [control] = profile.folder.glob("runs/*/run")
    control.write_bytes(b"memtrack" + struct.pack("<I", 77))

    assert "format version 77" in run([SYMBOLIZE, profile.folder], status=2).stderr


@pytest.mark.parametrize("how", SPOILERS)
def test_a_damaged_stored_module_is_harvested_again_or_named(subject, how):
    program = Path(shutil.copy(subject, "program")).absolute()
    profile = record_collected(program, 100)
    [stored] = profile.folder.glob("modules/program-*")

    SPOILERS[how](stored)
    assert leaks(profile)[0].total("main", "leak_block") == 1000

    SPOILERS[how](stored)
    program.unlink()
    stacks, warnings = leaks(profile)
    assert (stacks.total(), stacks.total("leak_block")) == (1000, 0)
    assert f"{program} is gone" in warnings
    assert ("no copy" if how == "deleted" else "its copy in the profile is damaged") in warnings


@pytest.mark.parametrize("how", SPOILERS)
def test_a_damaged_elf_file_is_named_and_not_trusted(subject, how):
    program = Path(shutil.copy(subject, "program")).absolute()
    profile = record_alone(program, 100)
    for path in [program, *profile.folder.glob("modules/program-*")]:
        SPOILERS[how](path)

    stacks, warnings = leaks(profile)

    assert (stacks.total(), stacks.total("leak_block")) == (1000, 0)
    assert f"{program} {'is gone' if how == 'deleted' else 'has changed since the run'}" in warnings


def record_jit(subject, kind):
    """The file goes to a folder of the test's own: memtrack treats every folder as it treats /tmp."""
    Path("shared").mkdir()
    profile = record_alone(subject, kind, "shared")
    [path] = Path("shared").iterdir()
    return profile, path


def jitted(stacks):
    return stacks.total("first_jitted"), stacks.total("second_jitted")


@pytest.mark.parametrize("kind", ["map", "dump"])
@pytest.mark.parametrize(
    ("spoil", "named", "warning"),
    [
        pytest.param(lambda path: None, (111, 222), None, id="intact"),
        pytest.param(
            lambda path: os.truncate(path, path.stat().st_size - 5), (111, 0), "is cut short", id="cut"
        ),
        pytest.param(lambda path: garble(path, 0, path.stat().st_size - 1), (0, 0), "In the ", id="garbled"),
        pytest.param(SPOILERS["oversized"], (0, 0), "larger than the limit of 2 GiB", id="oversized"),
        pytest.param(Path.unlink, (0, 0), "was not read", id="deleted"),
    ],
)
def test_a_jit_file_gives_what_can_be_read(subject, kind, spoil, named, warning):
    profile, path = record_jit(subject, kind)
    spoil(path)

    stacks, warnings = leaks(profile)

    assert jitted(stacks) == named
    assert warning in warnings if warning else f"process {profile.process.pid}" not in warnings


@pytest.mark.parametrize("how", ["link", "other file", "other user"])
def test_a_perf_map_that_was_replaced_is_refused(subject, how):
    profile, path = record_jit(subject, "map")
    if how == "other user":
        if os.geteuid() != 0:
            pytest.skip("only root can give a file away")
        os.chown(path, 12345, -1)
    else:
        moved = path.rename("moved").absolute()
        if how == "link":
            path.symlink_to(moved)
        else:
            shutil.copy(moved, path)

    stacks, warnings = leaks(profile)

    assert jitted(stacks) == (0, 0)
    assert ("symbolic link" if how == "link" else "belongs to another user") in warnings
    assert not list(profile.folder.glob("runs/*/jit-*"))


@pytest.mark.parametrize("recorder", [record_alone, record_collected])
@pytest.mark.parametrize(("mask", "report_mode"), [(0, 0o666), (0o027, 0o640)])
def test_a_profile_is_private_and_its_reports_follow_the_umask(subject, recorder, mask, report_mode):
    umask = os.umask(mask)
    try:
        profile = recorder(subject, "map", ".")
        profile.symbolize()
    finally:
        os.umask(umask)

    modes = {path.name: path.stat().st_mode & 0o777 for path in [profile.folder, *profile.folder.rglob("*")]}
    assert {name: mode for name, mode in modes.items() if mode & 0o077} == dict.fromkeys(
        ["flamegraph.svg", "report.html"], report_mode
    )


def test_huge_files_are_read_in_bounded_memory(subject):
    profile = record_alone(subject, "map", ".")
    profile.symbolize()
    (next(profile.folder.glob("runs/*")) / "chunks-ff-0").touch()
    for path in profile.folder.rglob("*"):
        if path.is_file():
            os.truncate(path, TERABYTE)

    command = [SYMBOLIZE, profile.folder, "--format", "folded", "-o", "folded", "--metric", "leaked"]
    # A child's peak RSS starts at its parent's, and earlier tests can have raised pytest's.
    symbolizer = run([runtime("time"), "-f", "%M", "-o", "peak", *command])

    assert int(Path("peak").read_text()) < 512 << 10  # KiB
    assert "larger than the limit" in symbolizer.stderr
    assert Stacks.parse(Path("folded").read_text()).total() >= 333
