import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_every_variable_that_the_settings_read_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "memproject").rglob("*.py"))
    variables = set(re.findall(r'"((?:RECOLLECT|OPENAI|DATABASE)_[A-Z_]+)"', source))
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "settings.md").read_text()))
    assert "RECOLLECT_HOME" in variables
    assert variables <= documented
