"""Installs programs from conda-forge into the download cache. Needs neither conda nor root."""

import asyncio
import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

from memproject.instance import SetupError, cache, file_lock, notify
from memproject.launcher.processes import started


def are_installed(name: str) -> bool:
    return (cache() / "programs" / name / ".installed").exists()


def ensure_programs(name: str, title: str, specs: list[str]) -> Path:
    """Return the `bin` folder of a named set of packages, installing it on first use."""
    prefix = cache() / "programs" / name
    done = prefix / ".installed"
    if not done.exists():
        umask = os.umask(0o022)  # the account that runs these may not be the one that installs them
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with file_lock(prefix.with_suffix(".lock")):
                if not done.exists():
                    notify(f"Downloading {title} from conda-forge (once)...")
                    _install_in_child(title, specs, prefix)
                    done.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def find_program(name: str) -> Path:
    """The one on PATH, else that of conda-forge's package of the same name."""
    if found := shutil.which(name):
        return Path(found)
    prefix = ensure_programs(name, name, [name]).parent
    return next(path for folder in ("sbin", "bin") if (path := prefix / folder / name).exists())


def _install_in_child(title: str, specs: list[str], prefix: Path) -> None:
    """The installer's threads and memory would otherwise stay in the launcher."""
    with started(__name__, str(prefix), *specs, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        if status := process.wait():
            cause = output.strip() or f"exit status {status}"
            raise SetupError(f"Could not install {title}: {cause}")


def cause_of(error: Exception) -> str:
    from rattler import Subdir
    from rattler.exceptions import SolverError

    detail = " ".join(str(error).split()) or type(error).__name__  # its first line is seldom the cause
    if os.strerror(errno.ENOSPC) in detail or os.strerror(errno.EDQUOT) in detail:
        return f"the disk is full. Free some space for {cache()}, or set RECOLLECT_CACHE."
    if isinstance(error, SolverError):
        return f"conda-forge has no build for this {Subdir.current()} system ({detail[:300]})."
    return f"the download from conda-forge failed ({detail[:300]})."


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler

    downloads = cache() / "conda"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    except Exception as error:  # rattler's errors share no base class
        print(cause_of(error))
        sys.exit(1)


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[2:], Path(sys.argv[1])))
    os._exit(0)  # so that the installer's threads cannot fail a finished install while the interpreter shuts down
