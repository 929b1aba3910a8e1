"""The C and C++ samples, whose every byte is known."""

from support import record, sample


def test_leak_in_all_five_metrics():
    profile = record([sample("leak")])
    session = ("main", "handle_request", "open_session")
    scratch = ("main", "handle_request", "parse_request")
    expected = {
        "peak": {session: 100_000, scratch: 50_000},
        "leaked": {session: 100_000},
        "allocated": {session: 100_000, scratch: 5_000_000},
        "allocations": {session: 100, scratch: 100},
        "temporary": {scratch: 100},
    }

    assert profile.process.stdout == "handled 100 requests\n"
    for metric, wanted in expected.items():
        assert profile.stacks(metric).holding("handle_request").below("main") == wanted, metric


def test_threads_allocate_and_main_frees():
    profile = record([sample("threads")])
    tiles = ("render::fill_strip", "render::make_tile")

    assert profile.process.stdout == "rendered 1000 tiles\n"
    assert profile.stacks("allocations").total(*tiles) == 1000
    assert profile.stacks("peak").total(*tiles) == 1000 * 4096
    assert profile.stacks("leaked").total(*tiles) == 0
    assert profile.stacks("temporary").total(*tiles) == 0
    assert profile.json()["quality"]["stacks_truncated"] == 0


def test_both_copies_of_twice_mapped_text_resolve():
    profile = record([sample("mapped_twice")])

    assert profile.process.stdout == "allocated through both copies\n"
    assert profile.stacks("leaked").holding("relay").below("main") == {
        ("main", "through_original", "relay"): 10_000,
        ("main", "through_copy", "relay"): 30_000,
    }
    assert profile.json()["quality"]["stacks_truncated"] == 0


def test_deep_phases_are_neither_spliced_nor_truncated():
    profile = record([sample("two_phases")])
    descent = ("descend",) * 100

    assert profile.process.stdout == "finished both phases\n"
    assert profile.stacks("leaked").holding("descend").below("main") == {
        ("main", "load_phase", *descent): 10_000,
        ("main", "save_phase", *descent): 30_000,
    }
    assert profile.json()["quality"]["stacks_truncated"] == 0
