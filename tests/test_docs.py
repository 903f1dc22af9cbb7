import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_every_variable_that_the_settings_read_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "memproject").rglob("*.py"))
    variables = set(re.findall(r'"((?:RECOLLECT|OPENAI|DATABASE|REDIS)_[A-Z_]+)"', source))
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "settings.md").read_text()))
    assert "RECOLLECT_HOME" in variables
    assert variables <= documented


def test_the_documented_nginx_configuration_is_the_one_that_is_tested():
    tested = (ROOT / "evaluation" / "faults" / "nginx.conf").read_text()
    assert f"```nginx\n{tested}```" in (ROOT / "docs" / "deployment.md").read_text()
