"""A Redis and an nginx of our own, on loopback, for as long as a block lasts."""

import grp
import os
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.management.base import CommandError

from benchmarks.speed.instance import free_port

SITE = Path(__file__).with_name("nginx.conf")  # as docs/deployment.md gives it
_AROUND_THE_SITE = """
daemon off; master_process off; pid nginx.pid; error_log nginx.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {site}
}}
"""


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


class _Service(AbstractContextManager):
    port: int
    _command: list[str]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        if not wait_until(lambda: self.process.poll() is not None or self._listens(), 60) or not self._listens():
            self.kill()
            raise CommandError(f"{self._command[0]} did not start.")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _listens(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
            return True
        return False


class Redis(_Service):
    def __init__(self, program: Path, folder: Path) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._command = [str(program), *f"--bind 127.0.0.1 --port {self.port} --save".split(), "", "--dir", str(folder)]


class Proxy(_Service):
    """With the documented configuration. Only its names, ports and certificate are others."""

    def __init__(self, program: Path, folder: Path, server_ports: Sequence[int]) -> None:
        self.port = free_port()
        self.url = f"https://localhost:{self.port}"
        _certify(folder)
        self.trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
        site = SITE.read_text()
        for documented, ours in {
            "127.0.0.1:8001": f"127.0.0.1:{server_ports[0]}",
            "127.0.0.1:8002": f"127.0.0.1:{server_ports[-1]}",
            "listen 80;": f"listen 127.0.0.1:{free_port()};",
            "listen 443 ": f"listen 127.0.0.1:{self.port} ",
            "recollect.example.org": "localhost",
            "/etc/recollect/tls/": "",
        }.items():
            site = site.replace(documented, ours)
        user = f"user root {grp.getgrgid(0).gr_name};" if os.geteuid() == 0 else ""  # its default may not exist
        (folder / "nginx.conf").write_text(user + _AROUND_THE_SITE.format(site=site))
        self._command = [str(program), "-p", str(folder), "-c", str(folder / "nginx.conf"), "-e", "stderr"]


def _certify(folder: Path) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=7))
    signed = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    (folder / "fullchain.pem").write_bytes(signed.public_bytes(pem))
    (folder / "privkey.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
