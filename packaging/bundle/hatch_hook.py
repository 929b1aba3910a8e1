"""Builds the native programs for hatchling, and puts them into the wheel's memtrack.programs folder."""

import os
import shutil
import subprocess
import sys
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativePrograms(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            sys.exit("memtrack runs only on Linux")
        if version == "editable":
            sys.exit("memtrack's programs are compiled, so it cannot be installed as editable: leave out -e")
        # make_wheel.py brings a folder that it has prepared.
        programs = os.environ.get("MEMTRACK_WHEEL_PROGRAMS") or self._make()
        build_data["force_include"][programs] = "memtrack.programs"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def _make(self) -> str:
        if not shutil.which("make"):
            sys.exit("building memtrack needs make and a C compiler; docs/install.md lists the packages")
        command = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "BUILD=build", "programs"]
        if subprocess.run(command, cwd=self.root, check=False).returncode:
            sys.exit("memtrack could not be built; make gives the reason above")
        return os.path.join(self.root, "build", "programs")
