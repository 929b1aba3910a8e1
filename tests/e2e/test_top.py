"""`memtrack top`, through a terminal and without one."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

import pyte
import pytest

from support import BUILD, run
from support.commands import environment
from support.phases import RECORDED, phases
from support.services import Service, wait_until

TOP = [BUILD / "memtrack", "top"]


class Terminal:
    def __init__(self, *words):
        self.master, slave = pty.openpty()
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)
        self._set_size()
        env = environment({"TERM": "linux", "LC_ALL": "C.UTF-8"})
        self.child = subprocess.Popen([*TOP, *map(str, words)], stdin=slave, stdout=slave, env=env)
        os.close(slave)

    def _set_size(self):
        fcntl.ioctl(
            self.master, termios.TIOCSWINSZ, struct.pack("4H", self.screen.lines, self.screen.columns, 0, 0)
        )

    def resize(self, lines, columns):
        self.screen.resize(lines, columns)
        self._set_size()
        self.child.send_signal(signal.SIGWINCH)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def shows(self, row, pattern):
        def is_there():
            while select.select([self.master], [], [], 0.01)[0]:
                self.stream.feed(os.read(self.master, 65536))
            return re.search(pattern, self.screen.display[row])

        return wait_until(is_there)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error:
            print("\n".join(self.screen.display))
            self.child.kill()
        self.press("q")
        assert self.child.wait(60) == 0 or error
        os.close(self.master)


def test_on_a_terminal():
    with Service([phases()], env=RECORDED) as service, Terminal("profile") as terminal:
        terminal.shows(1, r"^Live +7\.6 MiB .*█")
        terminal.shows(5, r"7\.6 MiB +hold_table \(")
        service.ask("leak")
        terminal.shows(6, r"\+\d.*/s  drip \(")
        terminal.press("g")
        terminal.shows(5, "drip")
        terminal.press("\n")
        terminal.shows(3, r"^leak_slowly \(")
        terminal.press("\nsj")
        terminal.shows(5, "hold_table")
        terminal.press("tdripper\n")
        terminal.shows(23, r"^\[thread dripper\]")
        terminal.shows(5, "drip")
        terminal.press("p1\n")
        terminal.shows(0, "has no process 1")
        terminal.press(f"p{service.pid}\n")
        terminal.shows(23, rf"^\[process {service.pid}\]")
        terminal.resize(12, 110)
        terminal.shows(11, rf"^\[process {service.pid}\].*q: quit")
        terminal.shows(1, "^.{100,}█")


def test_it_attaches_to_a_pid():
    with Service([phases()]) as service, Terminal(service.pid) as terminal:
        terminal.shows(0, "^Recording for")
        service.ask("leak")
        terminal.shows(5, r"drip \(")

    assert "drip" in run([BUILD / "memtrack-symbolize", "profile"]).stdout


def test_without_a_terminal_it_prints_snapshots_until_the_end():
    with Service([phases()], env=RECORDED):
        text = run([*TOP, "profile", "--count", "2"]).stdout
    assert (text.count("Recording for"), text.count("hold_table"), "\x1b" in text) == (2, 2, False)
    assert re.fullmatch(r"Ended after.*\n\n", run([*TOP, "profile"]).stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give a profile folder or a process id"),
        (["nowhere"], "nowhere"),
        ([".", "--sort=name"], "is not size or"),
    ],
)
def test_wrong_calls(words, message):
    assert message in run([*TOP, *words], status=2).stderr
