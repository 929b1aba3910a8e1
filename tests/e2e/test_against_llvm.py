"""Function, file, line and inline chain agree with llvm-symbolizer.

Only what memtrack changes on purpose is normalized:
- Clone suffixes such as `.cold`, Rust's hashes, symbol versions and glibc's `__GI_` are removed.
- A function may have another of its names, if the symbol table gives both the same address.
- An inlined C function has its name in the source, not its assembler label.
- Paths lose their `.` and `..` parts.
LLVM's names are demangled by c++filt, which has the same demangler as memtrack. Two of LLVM's
answers are no source files, and are corrected: see `llvm_file`.
"""

import json
import os
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support import BUILD, ROOT, compile_program, run, runtime
from support.marks import quick_only
from support.runtimes import missing

ADDRESSES = 10_000
DISAGREEMENTS_MAX = ADDRESSES // 1000
PROGRAMS = ROOT / "tests/programs"
ADDED = re.compile(r"^__GI_|@.*|(\.(cold|part|isra|constprop|localalias|llvm)(\.\d+)*)+$|^([^.@]+)\.\d+$")


def libc():
    path = Path(run(["cc", "-print-file-name=libc.so.6"]).stdout.strip()).resolve()
    build_id = re.search(r"Build ID: (\w+)", run(["readelf", "-n", path], env={"LC_ALL": "C"}).stdout)[1]
    debug_file = Path("/usr/lib/debug/.build-id", build_id[:2], f"{build_id[2:]}.debug")
    if not debug_file.exists():
        missing("libc6-dbg is missing")
    return path, debug_file


def cpp():
    program = compile_program(PROGRAMS / "much_inlining.cpp")
    return program, program


def rust():
    program = Path("much_inlining").absolute()
    run([runtime("rustc"), "-O", "-g", PROGRAMS / "much_inlining.rs", "-o", program])
    return program, program


def lines_file(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def readable(symbols):
    """Maps each symbol to the name that memtrack should show."""
    symbols = list(symbols)
    bare = lines_file("symbols", (ADDED.sub(lambda match: match[4] or "", symbol) for symbol in symbols))
    names = run(["c++filt", "--no-verbose", "--no-recurse-limit"], stdin=bare).stdout.splitlines()
    return dict(zip(symbols, names, strict=True))


def functions(path):
    """Lists (start, size, symbol)."""
    rows = (line.split() for line in run(["nm", "-S", "--defined-only", path]).stdout.splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[3]) for row in rows if len(row) == 4 and row[2] in "tTWi"]


def frame(name, file, line):
    return name, file and os.path.normpath(file), int(line)


def memtrack_chains(path, addresses):
    os.mkdir("profile")
    chains = [[]]
    for line in run([BUILD / "tests/tools/resolve", "profile", path], stdin=addresses).stdout.splitlines():
        if line:
            chains[-1].append(frame(*line.split("\t")))
        else:
            chains.append([])
    return chains[:-1]


def llvm_file(answer):
    file = answer["FileName"]
    # Without line data LLVM gives the symbol table's name for the object file, such as `std.1f-cgu.0`.
    if not answer["Line"] and "/" not in file:
        return ""
    # In DWARF 5 it joins a relative compilation folder to itself: `./malloc/./malloc/arena.c`.
    return re.sub(r"^(\./.+/)\1", r"\1", file)


def llvm_chains(path, addresses):
    def ask(names):
        options = [f"--obj={path}", f"--functions={names}", "--no-demangle", "--output-style=JSON"]
        output = run([runtime("llvm-symbolizer"), *options], stdin=addresses).stdout
        return [json.loads(line)["Symbol"][::-1] for line in output.splitlines()]

    chains = ask("linkage")
    for chain, plain_chain in zip(chains, ask("short"), strict=True):
        for inlined, plain in zip(chain[1:], plain_chain[1:], strict=True):
            if not inlined["FunctionName"].startswith(("_Z", "_R")):
                inlined["FunctionName"] = plain["FunctionName"]
    names = readable({each["FunctionName"] for chain in chains for each in chain})
    return [[frame(names[f["FunctionName"]], llvm_file(f), f["Line"]) for f in chain] for chain in chains]


def agree(ours, theirs, starts):
    if not ours or ours[1:] != theirs[1:] or ours[0][1:] != theirs[0][1:]:
        return False
    return ours[0][0] == theirs[0][0] or bool(starts[ours[0][0]] & starts[theirs[0][0]])


@pytest.mark.parametrize("subject", quick_only([libc, rust], [libc, cpp, rust]))
def test_frames_agree(subject, capsys):
    path, debug_file = subject()
    symbols = functions(debug_file)
    names = readable(symbol for _, _, symbol in symbols)
    starts = defaultdict(set)
    for start, _, symbol in symbols:
        starts[names[symbol]].add(start)
    code = sorted({address for start, size, _ in symbols for address in range(start, start + size)})
    addresses = [hex(address) for address in random.Random(1).sample(code, ADDRESSES)]
    listed = lines_file("addresses", addresses)

    expected = llvm_chains(debug_file, listed)
    assert sum(len(chain) > 1 for chain in expected) > ADDRESSES // 10, "too little inlining to compare"
    wrong = [
        f"{address}\n  memtrack: {ours}\n  LLVM:     {theirs}"
        for address, ours, theirs in zip(addresses, memtrack_chains(path, listed), expected, strict=True)
        if not agree(ours, theirs, starts)
    ]
    with capsys.disabled():
        print(f"\n{subject.__name__}: {1 - len(wrong) / ADDRESSES:.2%} of {ADDRESSES} addresses agree")
    Path("disagreements").write_text("\n".join(wrong))
    assert len(wrong) <= DISAGREEMENTS_MAX, "\n".join(wrong[:10])
