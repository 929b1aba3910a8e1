"""Makes the wheel or the npm tarball. The Python that runs this needs the tools of requirements.txt."""

import argparse
import tempfile
from pathlib import Path

from make_tarball import make_tarball
from make_wheel import make_wheel

MAKERS = {"wheel": make_wheel, "tarball": make_tarball}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kind", choices=MAKERS)
parser.add_argument("source", type=Path, help="the build folder for a wheel, and the wheel for a tarball")
parser.add_argument("output", type=Path, help="the folder to write into")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as work:
    print("Made", MAKERS[options.kind](options.source.resolve(), options.output, Path(work)))
