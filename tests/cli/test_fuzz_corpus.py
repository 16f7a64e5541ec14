"""Replays each input kept in tests/fuzz/corpus/NAME through its fuzz target."""
import pytest

from harness import BUILD, ROOT
from harness.process import run

FUZZ = ROOT / "tests/fuzz"
INPUTS = sorted(FUZZ.glob("corpus/*/*"))


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_kept_input(path, tmp_path):
    run(BUILD / "tests/fuzz" / f"fuzz-{path.parent.name}", path, cwd=tmp_path,
        env={"HOME": tmp_path})


def test_every_target_has_inputs():
    targets = {path.stem for path in FUZZ.glob("*.c")
               if "int LLVMFuzzerTestOneInput" in path.read_text()}
    assert targets == {path.parent.name for path in INPUTS}
