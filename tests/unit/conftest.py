"""Shows each START_TEST of the Check programs to pytest as one test. Each program runs once."""

import functools
import re
import tempfile
from pathlib import Path

import pytest

from support import BUILD, ROOT, run

# The program's exit status also covers what no case does: a sanitizer's report, or a case made by a macro.
WHOLE_PROGRAM = "exit_status"


@functools.cache
def run_program(name):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "results.tap")
        # Check's own limit of four seconds is too short for a busy machine.
        env = {"CK_TAP_LOG_FILE_NAME": log, "CK_DEFAULT_TIMEOUT": 120, "MEMTRACK_BUILD": BUILD}
        process = run([BUILD / "tests" / name], env=env, cwd=ROOT, status=None)
        return process, log.read_text(errors="replace").splitlines() if log.exists() else []


class CheckCase(pytest.Item):
    def runtest(self):
        process, log = run_program(self.path.stem)
        output = process.stdout + process.stderr
        if self.name == WHOLE_PROGRAM:
            assert process.status == 0, output
            return
        results = [line for line in log if f":{self.name}: " in line]
        assert results, f"{self.name} did not run: is it added to a test case?\n{output}"
        failures = [line for line in results if not line.startswith("ok ")]
        assert not failures, "\n".join(failures)

    def repr_failure(self, excinfo, style=None):
        return str(excinfo.value)

    def reportinfo(self):
        return self.path, 0, f"{self.path.name}: {self.name}"


class CheckProgram(pytest.File):
    def collect(self):
        source = self.path.read_text(errors="replace")
        for name in [*re.findall(r"^START_TEST\((\w+)\)", source, re.MULTILINE), WHOLE_PROGRAM]:
            case = CheckCase.from_parent(self, name=name)
            case.add_marker(pytest.mark.xdist_group(self.path.stem))
            yield case


def pytest_collect_file(file_path, parent):
    return CheckProgram.from_parent(parent, path=file_path) if file_path.match("test_*.c") else None
