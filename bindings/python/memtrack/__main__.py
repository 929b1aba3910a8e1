"""`python -m memtrack` is the `memtrack` command. Its `run` also takes a script, `-m MODULE` or `-c CODE`."""

import re
import subprocess
import sys

from memtrack import _programs


def _options_with_values() -> set[str]:
    command = [_programs.require("memtrack"), "run", "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {name for names in re.findall(r"^  (?:(-\w), )?(--[\w-]+)=", text, re.M) for name in names if name}


def _with_interpreter(words: list[str]) -> list[str]:
    """Puts this Python in front of the command, if that is something for Python to run."""
    with_values = _options_with_values()
    end = 0
    while end < len(words) and words[end].startswith("-") and words[end] not in ("--", "-m", "-c"):
        end += 2 if words[end] in with_values else 1
    command = words[end + 1 :] if words[end : end + 1] == ["--"] else words[end:]
    if command and (command[0] in ("-m", "-c") or command[0].endswith((".py", ".pyc", ".pyz"))):
        return [*words[:end], "--", sys.executable, *command]
    return words


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if arguments[:1] == ["run"]:
        arguments[1:] = _with_interpreter(arguments[1:])
    _programs.become("memtrack", arguments)
