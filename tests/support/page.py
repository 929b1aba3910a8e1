"""report.html in a real browser. An action fails on an error in the page, or a request for another file.

@pytest.mark.parametrize("page", BROWSERS, indirect=True)  # without this, Chromium
def test_the_card(page):
    page.show(record([sample("leak")]))
    assert page.number("#metric-leaked") == 100_000
"""

import contextlib
import functools
import json
import shlex
import shutil
import subprocess
from pathlib import Path

from .commands import compile_program, run
from .paths import ROOT, SYMBOLIZE
from .runtimes import runtime

BROWSERS = ["chromium", "firefox"]


class Page:
    """The actions of page_driver.js are its methods too."""

    def __init__(self, driver):
        self._driver = driver

    def __getattr__(self, action):
        return functools.partial(self._ask, action)

    def _ask(self, *words):
        print(json.dumps(words), file=self._driver.stdin, flush=True)
        answer = json.loads(self._driver.stdout.readline())
        assert answer["problems"] == [], words
        return answer["value"]

    def show(self, profile, *options, fragment=""):
        profile.symbolize("-o", "report.html", *options)
        self.open(Path("report.html").absolute().as_uri() + fragment)

    def reload(self):
        self.open(self.evaluate("location.href"))

    def each(self, selector, expression):
        """The expression's value for each element `e` that is displayed."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter((e) => e.checkVisibility()).map((e) => {expression})")

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        return "".join(self.texts(selector))

    def numbers(self, selector):
        """The exact values of the rounded figures inside."""
        return self.each(f"{selector} data", "Number(e.value)")

    def number(self, selector):
        return self.numbers(selector)[0]

    def is_on_screen(self, selector):
        inside = "r.top >= 0 && r.left >= 0 && r.bottom <= innerHeight && r.right <= innerWidth"
        return self.each(selector, f"[e.getBoundingClientRect()].every((r) => {inside})")[:1] == [True]

    def choose(self, menu, text):
        """Picks the option whose label has the text."""
        (options,) = self.each(menu, "[...e.options].map((option) => [option.value, option.text])")
        self.select(menu, next(value for value, label in options if text in label))

    def run_command(self, *options):
        """What the command that the page prints gives, with more options."""
        name, *words = shlex.split(self.text("#options"))
        assert name == SYMBOLIZE.name
        return run([SYMBOLIZE, *words, *options]).stdout


@contextlib.contextmanager
def browser(name="chromium"):
    runtime("puppeteer-core")
    if name == "firefox":
        program = ["firefox", shutil.which("firefox") or runtime("firefox-esr")]
    else:
        program = ["chrome", runtime("chromium")]
    command = [runtime("node"), Path(__file__).with_name("page_driver.js"), *program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
        yield Page(driver)


def build_parts():
    """A program with several processes, threads, modules and kinds of memory."""
    source = ROOT / "tests/programs/page_parts.c"
    library = compile_program(source, "-O0", "-DLIBRARY", "-shared", "-fPIC", output="libshared.so")
    return compile_program(source, "-O0", "-pthread", library)
