"""Finds the licence texts of a shared library, by asking the package manager that installed it."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Optional

COMMON_LICENCES = Path("/usr/share/common-licenses")


class Package(NamedTuple):
    name: str
    version: str
    texts: list[Path]


def _ask(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if process.returncode else process.stdout


def _from_conda(library: Path) -> Optional[Package]:
    for path in (library.parents[1] / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        if f"lib/{library.name}" in record["files"]:
            folder = Path(record["extracted_package_dir"], "info/licenses")
            return Package(record["name"], record["version"], sorted(filter(Path.is_file, folder.rglob("*"))))
    return None


def referred_to(notice: Path) -> list[Path]:
    """A Debian copyright file only names the long licences."""
    names = set(re.findall(r"common-licenses/([\w.+-]*\w)", notice.read_text(errors="replace")))
    return sorted(filter(Path.is_file, (COMMON_LICENCES / name for name in names)))


def _from_dpkg(library: Path) -> Optional[Package]:
    # dpkg may know a file in /usr/lib as one in /lib.
    owner = _ask("dpkg-query", "--search", "*" + str(library).removeprefix("/usr")).partition(": ")[0]
    if not owner:
        return None
    name, version = _ask("dpkg-query", "--show", "--showformat=${Package} ${Version}", owner).split()
    notice = Path("/usr/share/doc", name, "copyright")
    return Package(name, version, [notice, *referred_to(notice)] if notice.is_file() else [])


def collect(libraries: Iterable[Path], folder: Path) -> None:
    """Fills a folder for each package, and writes an index."""
    index = ["The libraries in memtrack.libs, and the packages that they came from:", ""]
    for library in sorted(libraries):
        package = _from_conda(library) or _from_dpkg(library)
        if not package or not package.texts:
            raise LookupError(f"found no licence text for {library}; it must come from dpkg or conda")
        (folder / package.name).mkdir(parents=True, exist_ok=True)
        shared = min(package.texts, key=lambda text: len(text.parts)).parent
        for text in package.texts:
            name = "-".join(text.relative_to(shared).parts) if text.is_relative_to(shared) else text.name
            shutil.copyfile(text, folder / package.name / name)
        index.append(f"{library.name} {package.name} {package.version}")
    (folder / "libraries.txt").write_text("\n".join(index) + "\n")
