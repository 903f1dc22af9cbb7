"""Gets a model into Ollama, from its library or from Hugging Face."""

import shutil
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import RepoFile, hf_hub_download, list_repo_tree
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from inference.local.chat_template import read_template
from inference.local.names import LocalModelError
from inference.local.ollama import Ollama, ProgressCallback, downloading

_DISK_FACTOR = 3.5  # the download, Ollama's copy of it, its conversion, and that quantized


def download_model(ollama: Ollama, name: str, scratch: Path, report: ProgressCallback) -> None:
    """An interrupted download stays in `scratch`, and is resumed."""
    if "/" not in name:
        ollama.pull(name, name, report)
        return
    repository, _, quantization = name.partition(":")
    sizes = _files(repository)
    # Some repositories hold the same weights twice, once for Mistral's own programs.
    weights = [path for path in sizes if path.startswith("model") and path.endswith(".safetensors")]
    if weights and not quantization:
        small = [path for path in sizes if "/" not in path and path.endswith((".json", ".jinja", "tokenizer.model"))]
        _download(repository, {path: sizes[path] for path in small}, scratch, lambda *_: None)
        template = read_template(scratch)  # fail before the large download
        if shutil.disk_usage(scratch).free < (needed := _DISK_FACTOR * sum(sizes[path] for path in weights)):
            raise LocalModelError(f"converting it needs {needed / 1e9:.0f} GB of free space in {scratch.parent}")
        _download(repository, {path: sizes[path] for path in weights}, scratch, report)
        report(f"Converting {name}", None)
        ollama.convert(name, [scratch / path for path in small + weights if not path.endswith(".jinja")], template)
        shutil.rmtree(scratch)
    elif any(path.endswith(".gguf") for path in sizes):
        ollama.pull(f"hf.co/{name}", name, report)  # the hub serves these in Ollama's format, with the template
    else:
        raise LocalModelError(f"it has no GGUF files{'' if quantization else ' and no safetensors weights'}")


def _files(repository: str) -> dict[str, int]:
    try:
        entries = list(list_repo_tree(repository, recursive=True))
    except httpx2.HTTPError as error:
        raise _hub_failure(error) from None
    return {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}


def _download(repository: str, sizes: dict[str, int], folder: Path, report: ProgressCallback) -> None:
    total, finished = max(sum(sizes.values()), 1), 0

    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report(downloading(repository, total), min(100, int(100 * (finished + self.n) / total)))

    for path, size in sizes.items():
        try:
            hf_hub_download(repository, path, local_dir=folder, tqdm_class=Progress)
        except httpx2.HTTPError as error:
            raise _hub_failure(error) from None
        finished += size


def _hub_failure(error: Exception) -> LocalModelError:
    if not isinstance(error, HfHubHTTPError):
        return LocalModelError("Hugging Face cannot be reached; check the network")
    if error.response.status_code in (401, 403, 404):
        return LocalModelError("Hugging Face has no such model, or it is gated; check the name, or set HF_TOKEN")
    return LocalModelError(f"Hugging Face answered with status {error.response.status_code}")
