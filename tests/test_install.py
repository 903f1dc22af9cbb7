"""`./run` installs with the real pip, from package folders that are made here."""

import os
import platform
import re
import runpy
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
RUN = runpy.run_path(str(ROOT / "run"))
HERE = f"Python {platform.python_version()} on "


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    shutil.copy(ROOT / "run", folder)
    (folder / "memproject.py").write_text("from importlib.metadata import version; print(version('torch'))")
    return folder


@pytest.fixture
def install(clone, tmp_path):
    def run(requirements, **variables):
        (clone / "requirements.txt").write_text(requirements)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
        environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
        command = [sys.executable, clone / "run"]
        return subprocess.run(command, cwd=clone, env=environment | variables, capture_output=True, text=True)

    return run


def cause(done):
    _notice, line = done.stderr.splitlines()
    assert done.returncode == 1 and line.startswith("Could not install requirements.txt: ")
    return line


def wheel(folder, name, version, *requirements, tag="py3-none-any"):
    about = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        "METADATA": "\n".join([*about, *(f"Requires-Dist: {each}" for each in requirements)]),
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(f"{name}-{version}.dist-info/{file}", text)


def source_package(folder, name, build):
    """One whose build runs that Python code."""
    project = folder / "projects" / f"{name}-1"
    project.mkdir(parents=True)
    (project / "pyproject.toml").write_text('[build-system]\nrequires=[]\nbuild-backend="build"\nbackend-path=["."]')
    (project / "build.py").write_text(build)
    with tarfile.open(folder / f"{name}-1.tar.gz", "w:gz") as archive:
        archive.add(project, project.name)


def test_a_wheel_for_another_platform_only_is_named_with_this_one(install, tmp_path):
    wheel(tmp_path, "engine", "2", tag="py3-none-win_amd64")
    for version in "12":
        wheel(tmp_path, "car", version, "engine>=2")
    for requirement in ("engine>=2", "car"):
        assert f"no wheel of engine>=2 for {HERE}" in cause(install(requirement))


def test_a_conflict_names_both_sides(install, tmp_path):
    wheel(tmp_path, "cart", "1", "horse<2")
    wheel(tmp_path, "horse", "2")
    assert re.search(r"conflict .*horse>=2.*cart 1 depends on horse<2", cause(install("horse>=2\ncart")))


def test_an_index_that_is_out_of_reach_is_not_taken_for_a_missing_wheel(install):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        done = install("engine", PIP_NO_INDEX="0", PIP_INDEX_URL=index, PIP_RETRIES="1", no_proxy="127.0.0.1")
    assert "could not be reached" in cause(done)


def test_a_missing_compiler_is_named(install, tmp_path):
    compiles = """
import sys; sys.path.append({site!r}); from setuptools import Extension, setup
open("engine.c", "w").close()
setup(script_args=["build_ext"], name="engine", py_modules=[], ext_modules=[Extension("engine", ["engine.c"])])
"""
    source_package(tmp_path, "engine", compiles.format(site=str(Path(pytest.__file__).parents[1])))
    line = cause(install("engine", CC=str(tmp_path / "no-cc")))
    assert f"engine has no wheel for {HERE}" in line and "compiler" in line


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named_though_the_log_cannot_be_written(install, clone, tmp_path):
    source_package(tmp_path, "engine", "open('/dev/full', 'wb', 0).write(b'x')")
    if not (clone / ".venv").exists():
        install("")
    log = clone / ".venv" / "install.log"
    log.unlink()
    log.symlink_to("/dev/full")
    try:
        assert "the disk is full" in cause(install("engine"))
    finally:
        log.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere PyPI's build has no CUDA")
def test_the_cpu_build_of_torch_is_preferred_to_a_newer_one_with_cuda(install, tmp_path):
    [requirement] = re.findall(r"^torch\b.*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    tested = RUN["TESTED_TORCH"]
    wheel(tmp_path, "torch", f"{tested}+cpu")
    wheel(tmp_path, "torch", f"{tested}.post1", "cuda")
    assert install(requirement).stdout == f"{tested}+cpu\n"
