import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def local_links(page):
    """Each link's file and anchor."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in targets]


def test_every_variable_that_the_settings_read_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "memproject").rglob("*.py"))
    variables = set(re.findall(r'"((?:RECOLLECT|OPENAI|DATABASE|REDIS)_[A-Z_]+)"', source))
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "settings.md").read_text()))
    assert "RECOLLECT_HOME" in variables
    assert variables <= documented


def test_the_documented_nginx_configuration_is_the_one_that_is_tested():
    tested = (ROOT / "benchmarks" / "faults" / "nginx.conf").read_text()
    assert f"```nginx\n{tested}```" in (ROOT / "docs" / "deployment.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in local_links(ROOT / "README.md")}
