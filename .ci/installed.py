"""Installs Recollect outside the checkout and uses it: a wheel on this Python, and a git URL on Python 3.13.

docs/install.md says what this does and does not show. `.ci/run` calls it with the Python of `.venv`.
"""

import os
import re
import secrets
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
from uv import find_uv_bin

from memproject.launcher.programs import ensure_programs
from tests.memproject.instances import ROOT, Instance, link_in, wait_for

PAGES = ("/", "/settings", "/import", "/today", "/dashboard", "/admin/", "/api/docs")
# Only the conversion of a model needs these, and the wheel's first start has done that.
CONVERTERS = "torch\nsentence-transformers\n"


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def uv(*arguments: object) -> None:
    run(find_uv_bin(), "--quiet", "--no-config", *arguments)


def snapshot(repository: Path) -> None:
    """The checkout as it stands, committed or not."""
    run("git", "init", "--quiet", repository)
    git = ("git", "-C", repository, "-c", "user.name=CI", "-c", "user.email=ci@localhost")
    run(*git, f"--work-tree={ROOT}", "add", "--all")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Snapshot")
    run(*git, "checkout", "--quiet", ".")


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/python3*/site-packages"))


def from_a_wheel(repository: Path, venv: Path) -> None:
    """The dependencies are those that `./run` has just installed. pip checks that they are what the wheel asks for."""
    uv("build", "--python", sys.executable, "--out-dir", venv.parent / "dist", repository)  # by way of the sdist
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    (site_packages(venv) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    [wheel] = (venv.parent / "dist").glob("*.whl")
    run(venv / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-index", "--no-compile", wheel)


def from_a_git_url(repository: Path, venv: Path) -> None:
    python = ensure_programs("python313", "Python 3.13", ["python 3.13.* *_cp313"]) / "python"
    left_out = venv.parent / "left-out.txt"
    left_out.write_text(CONVERTERS)
    uv("venv", "--python", python, venv)
    uv("pip", "install", "--python", venv, "--excludes", left_out, f"git+{repository.as_uri()}")


def check_files(repository: Path, venv: Path) -> None:
    """Weights, examples and labelled sets are read late, so serving alone would not miss them."""
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["root_packages"]
    places = {**dict.fromkeys(packages, ""), "templates": "memproject", "static": "memproject"}
    for folder, parent in places.items():
        for name in run("git", "-C", repository, "ls-files", folder).splitlines():
            assert (site_packages(venv) / parent / name).is_file(), f"{name} was not installed."


def check_pages(http: httpx2.Client, link: str) -> None:
    password = secrets.token_urlsafe()
    http.get(link).raise_for_status()
    form = {"username": "owner", "password1": password, "password2": password, "timezone": "UTC"}
    assert http.post(link, data=form | {"csrfmiddlewaretoken": http.cookies["csrftoken"]}).status_code == 302
    pages = "".join(http.get(page).raise_for_status().text for page in PAGES)
    files = set(re.findall(r'"(/static/[^"]+\.\w+)"', pages))
    assert "/static/site.css" in files
    for file in files:
        http.get(file).raise_for_status()


def check_memory(http: httpx2.Client) -> None:
    def post(path: str, **sent: object) -> dict:
        return http.post(path, headers={"X-CSRFToken": http.cookies["csrftoken"]}, **sent).raise_for_status().json()

    def best(query: str, strategy: str) -> str:
        return post("/v1/memory/protocol/search", json={"query": query, "strategy": strategy})["answer"][0]["content"]

    post("/v1/memories", json=[{"content": "The spare key is with Nadia."}, {"content": "Tea is at four."}])
    assert "Nadia" in best("Who has the spare key?", "thorough")
    assert "Nadia" in post("/api/v1/chat", json={"message": "Who did I say has the spare key?"})["response"]

    job = post("/v1/imports", files={"file": ("car.md", b"The car is parked on Elm Street.")})["id"]
    wait_for(lambda: http.get(f"/v1/imports/{job}").json()["finished_at"], 180)
    assert http.get(f"/v1/imports/{job}").json()["status"] == "done"
    assert "Elm Street" in best("Where is my automobile?", "semantic")


def check(repository: Path, venv: Path) -> None:
    check_files(repository, venv)
    folder = venv.with_suffix(".run")
    folder.mkdir()
    with Instance(folder) as instance, httpx2.Client(base_url=instance.url, trust_env=False, timeout=120) as http:
        instance.program, instance.cwd = [venv / "bin" / "recollect"], folder
        try:
            check_pages(http, link_in(instance.start().output))
            check_memory(http)
            doctor = instance.run("doctor")
            assert doctor.returncode == 0, doctor.stdout + doctor.stderr
            assert instance.stop() == 0
            assert "Traceback" not in instance.output
        except Exception:
            print(instance.output, file=sys.stderr)
            raise
    print(f"{venv.name}, on {run(venv / 'bin' / 'python', '--version')}: it serves.", flush=True)


def main() -> None:
    for name in os.environ.keys() - {"RECOLLECT_CACHE"}:  # neither the checkout nor the operator's instance is in reach
        if name.startswith(("PYTHONPATH", "RECOLLECT_", "OPENAI_", "DATABASE_URL", "REDIS_URL")):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="recollect-installed-") as scratch, ThreadPoolExecutor() as meanwhile:
        repository, wheel, url = (Path(scratch, name) for name in ("repository", "wheel", "git-url"))
        snapshot(repository)
        installing = meanwhile.submit(from_a_git_url, repository, url)
        from_a_wheel(repository, wheel)
        check(repository, wheel)
        installing.result()
        check(repository, url)


if __name__ == "__main__":
    main()
