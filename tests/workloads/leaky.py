"""Programs from Debian, for comparing `lost` with memcheck's. Most lose some blocks."""

import os
from pathlib import Path

from support import run

LEAKY_ENV = {"PATH": os.defpath, "LC_ALL": "C.UTF-8", "PERL_HASH_SEED": "1"}
LEAKY_COMMANDS = {
    "perl": ["perl", "-e", "my %h; $h{$_} = [1 .. 5] for 1 .. 50000; print scalar %h"],
    "sort": ["sort", "--parallel=1", "numbers.txt"],
    "as": ["as", "functions.s", "-o", "assembled.o"],
    "ld": ["ld", "-shared", "functions.o", "-o", "functions.so"],
    "objdump": ["objdump", "-d", "functions.o"],
    "sed": ["sed", "-E", r"s/([0-9])([0-9])/\2\1/", "numbers.txt"],
}


def prepare_leaky(folder: Path) -> None:
    (folder / "numbers.txt").write_text("".join(f"{n * 7919 % 50021}\n" for n in range(50_000)))
    body = "".join(f".globl f{n}\nf{n}: nop\n ret\n" for n in range(20_000))
    (folder / "functions.s").write_text(f'.text\n{body}.section .note.GNU-stack,"",%progbits\n')
    run(["as", "functions.s", "-o", "functions.o"], cwd=folder)
