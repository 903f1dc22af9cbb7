"""The requirements files list what the code imports, and nothing else without a reason."""

import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = {path.parent.name for path in ROOT.glob("*/__init__.py")}
IMPORT = re.compile(r"^\s*(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)", re.MULTILINE)
EXTRAS = {"psycopg-pool": "psycopg"}
NEVER_IMPORTED = {
    "onnx",  # torch and onnxruntime need it to export and quantize a model
    "tzdata",  # zoneinfo needs it on systems without a time zone database
}
TOOLS = re.compile(r"types-.+|.+-stubs|pytest-.+|import-linter|mypy|ruff")


def normalized(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def declared(file):
    return set(map(normalized, re.findall(r"^\w[\w.-]*", (ROOT / file).read_text(), re.MULTILINE)))


@pytest.fixture(scope="module")
def imported():
    """For each package, the distributions that it imports."""
    distributions, found = packages_distributions(), {}
    for package in PACKAGES:
        texts = (path.read_text() for path in (ROOT / package).rglob("*.py"))
        modules = {first or second for text in texts for first, second in IMPORT.findall(text)}
        foreign = modules - PACKAGES - sys.stdlib_module_names
        names = {normalized(distributions.get(module, [module])[0]) for module in foreign}
        found[package] = {EXTRAS.get(name, name) for name in names}
    return found


def test_the_source_imports_exactly_the_requirements(imported):
    in_source = set().union(*(names for package, names in imported.items() if package != "tests"))
    assert in_source == declared("requirements.txt") - NEVER_IMPORTED


def test_the_tests_import_exactly_the_development_requirements(imported):
    libraries = {name for name in declared("requirements-dev.txt") if not TOOLS.fullmatch(name)}
    assert imported["tests"] - declared("requirements.txt") == libraries
