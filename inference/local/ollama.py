"""The part of Ollama's own API that installs a model."""

import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx2

from inference.local.chat_template import ChatTemplate
from inference.local.names import LocalModelError

ProgressCallback = Callable[[str, int | None], None]  # the current step, and its percentage


class Ollama:
    def __init__(self, address: str) -> None:
        self._client = httpx2.Client(base_url=address, trust_env=False, timeout=httpx2.Timeout(1800, connect=5))

    def is_up(self) -> bool:
        try:
            return self._client.get("/api/version", timeout=5).is_success
        except httpx2.TransportError:
            return False

    def has(self, name: str) -> bool:
        return self._client.post("/api/show", json={"model": name}).is_success

    def pull(self, source: str, name: str, report: ProgressCallback) -> None:
        layers: dict[str, tuple[int, int]] = {}
        for step in self._steps("/api/pull", {"model": source}):
            if step.get("total"):
                layers[step["digest"]] = (step.get("completed", 0), step["total"])
                done, total = map(sum, zip(*layers.values(), strict=True))
                report(downloading(name, total), 100 * done // total)
        if source != name:
            self._call("/api/copy", {"source": source, "destination": name})

    def convert(self, name: str, files: list[Path], template: ChatTemplate) -> None:
        digests = {}
        for path in files:
            with path.open("rb") as file:
                digests[path.name] = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
                file.seek(0)
                if not (response := self._client.post(f"/api/blobs/{digests[path.name]}", content=file)).is_success:
                    raise LocalModelError(f"Ollama rejected {path.name}: {response.text}")
        body = {"model": name, "files": digests, "quantize": "q8_0", "template": template.text}
        self._call("/api/create", {**body, "parameters": {"stop": list(template.stops)} if template.stops else {}})

    def load(self, name: str) -> None:
        """Asks for one token, to check that the model runs on this machine."""
        hello = [{"role": "user", "content": "Hello."}]
        self._call("/api/chat", {"model": name, "messages": hello, "options": {"num_predict": 1}})

    def _call(self, path: str, body: dict[str, Any]) -> None:
        list(self._steps(path, body))

    def _steps(self, path: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
        with self._client.stream("POST", path, json=body) as response:
            for step in map(json.loads, filter(None, response.iter_lines())):
                if "error" in step:
                    if "file does not exist" in step["error"]:
                        raise LocalModelError("there is no model of that name; see ollama.com/library")
                    raise LocalModelError(f"Ollama says: {step['error']}")
                yield step
            response.raise_for_status()


def downloading(name: str, size: int) -> str:
    return f"Downloading {name} ({size / 1e9:.1f} GB)"
