"""--help, and the installed man pages and completions that are made of it."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from support import BUILD, run, runtime
from support.installing import install

COMMANDS = re.findall(r"^  ([a-z]+)  ", run([BUILD / "memtrack", "--help"]).stdout, re.MULTILINE)
PROGRAMS = ["memtrack", "memtrack-symbolize", *(f"memtrack {command}" for command in COMMANDS)]
PROMPT = b"ready> "
ANSWER_SECONDS = 120


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(PREFIX=folder)
    return folder


def help_of(program):
    name, *command = program.split()
    return run([BUILD / name, *command, "--help"], env={"LC_ALL": "C"}).stdout


def options_of(program):
    return re.findall(r"^  (?:-., )?(--[\w-]+)", help_of(program), re.MULTILINE)


def examples_of(program):
    return [line.strip() for line in help_of(program).partition("\nExamples:\n")[2].splitlines() if line]


def test_help_lists_the_commands_and_explains_each():
    assert {"run", "bench", "compare", "inspect"} <= set(COMMANDS)
    for command in COMMANDS:
        assert run([BUILD / "memtrack", "help", command]).stdout == help_of(f"memtrack {command}")


@pytest.mark.parametrize("program", PROGRAMS)
def test_examples_use_options_that_exist(program):
    assert "[OPTION...]" in help_of(program)
    assert len(examples_of(program)) >= 2
    for example in examples_of(program):
        assert set(re.findall(r"--\w[\w-]*", example.split(" -- ")[0])) <= set(options_of(program))


@pytest.mark.parametrize("program", PROGRAMS)
def test_man_page(prefix, program):
    page = prefix / "share/man/man1" / f"{program.replace(' ', '-')}.1"

    process = run([runtime("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", page])

    assert process.stderr == ""
    for text in [*options_of(program), *examples_of(program)]:
        assert text in process.stdout
    assert set(re.findall(r"--\w[\w-]*", process.stdout)) <= set(options_of(program))
    for other in re.findall(r"([\w-]+)\(1\)", process.stdout.lower()):
        assert page.with_name(f"{other}.1").exists()


def start_of(shell, prefix):
    """The shell's command line, and what a user's start-up file would do."""
    if shell == "zsh":
        setup = (
            f"bindkey -e; fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD"
        )
        return [runtime("zsh"), "-f"], setup
    setup = f". {prefix}/share/bash-completion/completions/memtrack"
    if shell == "bash-completion":
        # It loads a program's completion by itself, from the share folder beside the program.
        data = run(["pkg-config", "--variable=completionsdir", "bash-completion"], status=None).stdout.strip()
        if not data:
            runtime("bash-completion")
        setup = f"XDG_DATA_DIRS={prefix}/share:/usr/share; . {Path(data).parent}/bash_completion"
    return [runtime("bash"), "--norc"], setup


def complete(shell, prefix, lines):
    """Types each line and a tab into a terminal, and returns the words that the shell made of it."""
    command, setup = start_of(shell, prefix)
    env = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": os.getcwd(), "TERM": "dumb", "INPUTRC": os.devnull}
    terminal, inner = pty.openpty()
    with subprocess.Popen(
        command, env=env, stdin=inner, stdout=inner, stderr=inner, start_new_session=True
    ) as child:

        def enter(keys):
            os.write(terminal, keys.encode() + b"\n")
            seen = b""
            while PROMPT not in seen.partition(b"entered\r\n")[2]:
                assert select.select([terminal], [], [], ANSWER_SECONDS)[0], seen
                seen += os.read(terminal, 4096)

        try:
            enter(
                f"{setup}; PS1='{PROMPT.decode()}'; note() {{ echo \"$*\" >>.lines; echo enter''ed; }}; note"
            )
            for line in lines:
                enter(f"{line}\t\x01note ")
        finally:
            child.kill()
            os.close(terminal)
            os.close(inner)
    return [line.rstrip("/") for line in Path(".lines").read_text().splitlines()[1:]]


@pytest.mark.parametrize("shell", ["bash", "bash-completion", "zsh"])
def test_completion(prefix, shell):
    Path("my profile").mkdir()
    Path("my.json").touch()
    Path("base.json").touch()
    # The tab is pressed at the bar.
    cases = [
        "memtrack-symbolize --format spe|edscope",
        "memtrack-symbolize --metric=le|aked",
        "memtrack-symbolize -f fo|lded",
        "memtrack-symbolize --metric=peak my|\\ profile",
        "memtrack-symbolize -o ba|se.json",
        "memtrack-symbolize --pid ba|",
        "memtrack comp|are",
        "memtrack col|",
        "memtrack help be|nch",
        "memtrack compare base.json my.|json",
        "memtrack compare --format ma|rkdown",
        "memtrack inspect my|\\ profile",
        "memtrack run --unwind dw|arf",
        "memtrack run -o my|\\ profile",
        "memtrack run -- memtrack-symb|olize",
        "memtrack run --sample 1k memtrack-symb|olize",
        "memtrack run --log=debug -- cat ba|se.json",
        "memtrack bench --name x -- cat ba|se.json",
    ]
    for program in PROGRAMS:
        options = options_of(program)
        unique = [one for one in options if sum(other.startswith(one[:-1]) for other in options) == 1]
        cases += [f"{program} {option[:-1]}|{option[-1]}" for option in unique]

    completed = complete(shell, prefix, [case.split("|")[0] for case in cases])

    expected = [" ".join(shlex.split(case.replace("|", ""))) for case in cases]
    assert [line.rstrip("=") for line in completed] == expected
