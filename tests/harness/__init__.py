"""What the tests share. conftest.py offers it as fixtures."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
KP = Path(os.environ.get("KP", ROOT / "build/kp")).resolve()
BUILD = KP.parent
