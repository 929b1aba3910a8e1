"""Makes the npm tarball of a wheel's programs, libraries and licences."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import Distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NODE_CPUS = {"x86_64": "x64", "aarch64": "arm64"}


def make_tarball(wheel: Path, output: Path, work: Path) -> Path:
    # Unlike zipfile, this keeps the modes.
    unpack = [sys.executable, "-m", "wheel", "unpack", "--dest", str(work), str(wheel)]
    subprocess.run(unpack, stdout=subprocess.DEVNULL, check=True)
    (record,) = work.glob("*/*.dist-info")
    tree, package = record.parent, work / "package"

    shutil.copytree(tree / "memtrack.programs/share/memtrack/node/memtrack", package)
    # The programs look for their libraries in ../memtrack.libs.
    (tree / "memtrack.programs").rename(package / "programs")
    (tree / "memtrack.libs").rename(package / "memtrack.libs")
    (record / "licenses").rename(package / "licenses")
    for name in "LICENSE", "README.md":
        shutil.copyfile(ROOT / name, package / name)

    manifest = json.loads((package / "package.json").read_text()) | {
        "description": Distribution.at(record).metadata["Summary"],
        "types": "index.d.ts",
        # npm links to the programs themselves, so no Node process stands between them and the caller.
        "bin": {name: f"programs/{name}" for name in ("memtrack", "memtrack-symbolize")},
        "os": ["linux"],
        "cpu": [cpu for machine, cpu in NODE_CPUS.items() if wheel.stem.endswith(machine)],
        "libc": ["glibc"],
    }
    (package / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    pack = ["npm", "pack", "--loglevel=error", "--pack-destination", str(output.resolve())]
    return (
        output
        / subprocess.run(pack, cwd=package, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
    )
