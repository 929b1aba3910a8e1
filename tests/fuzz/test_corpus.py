"""Replays the corpus: the seeds, and each input that once found a fault. See `make test-sanitized`."""

from pathlib import Path

import pytest

from support import BUILD, run

CORPUS = Path(__file__).parent / "corpus"


@pytest.mark.parametrize("name", sorted(str(path.relative_to(CORPUS)) for path in CORPUS.glob("*/*")))
def test_replay(name):
    env = {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals", "TMPDIR": Path.cwd()}
    run([BUILD / f"fuzz_{Path(name).parent}", CORPUS / name], env=env)
