"""Runs an exported model on ONNX Runtime."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
_In = TypeVar("_In")
_Out = TypeVar("_Out")

THREADS = min(os.cpu_count() or 1, 8)
_helpers = ThreadPoolExecutor(max(THREADS - 1, 1), thread_name_prefix="inference")


def parallel_map(function: Callable[[_In], _Out], items: Sequence[_In]) -> list[_Out]:
    """The caller works from the front, and idle helpers from the back. So nobody waits behind another's long list."""
    offered = [_helpers.submit(function, item) for item in reversed(items[1:])]
    try:
        return [
            function(item) if future is None or future.cancel() else future.result()
            for item, future in zip(items, [None, *reversed(offered)], strict=False)
        ]
    finally:
        for future in offered:
            future.cancel()


@dataclass(frozen=True)
class Manifest:
    max_tokens: int
    query_prefix: str = ""
    passage_prefix: str = ""
    runtime: str = "onnx"

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "manifest.json").read_text()))


def _session(path: Path, saved_as: Path | None = None, *, optimizes: bool = True) -> Any:
    import onnxruntime

    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it would stay as large as the largest input ever needed
    options.enable_mem_pattern = False  # it would keep a plan for every input length
    options.log_severity_level = 3
    options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED if optimizes else levels.ORT_DISABLE_ALL
    if saved_as:
        options.optimized_model_filepath = str(saved_as)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        options.add_session_config_entry("session.save_external_prepacked_constant_initializers", "1")
    slower = ["SkipLayerNormFusion"]  # than the two steps that it fuses, by a tenth of the whole
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


def _mapped(folder: Path) -> Path | None:
    """The model, optimized and with its weights in a file that processes map, and so share. None if it cannot be saved.

    A subprocess makes it, since optimizing takes memory that is never given back.
    """
    target = folder / f"mapped-{platform.machine()}-{version('onnxruntime')}"
    if not target.exists():
        with suppress(OSError, subprocess.CalledProcessError), tempfile.TemporaryDirectory(dir=folder) as scratch:
            (draft := Path(scratch) / "mapped").mkdir()
            subprocess.run([sys.executable, "-P", __file__, folder / "model.onnx", draft / "model.onnx"], check=True)
            draft.rename(target)  # fails if another process was faster
    return target / "model.onnx" if target.exists() else None


class OnnxModel:
    """Each call runs on the caller's thread."""

    def __init__(self, folder: Path, manifest: Manifest, *, is_final: bool = True) -> None:
        from inference.tokenizer import load_tokenizer  # late, since this file is also run as a script

        mapped = _mapped(folder) if is_final else None
        self._session = _session(mapped or folder / "model.onnx", optimizes=not mapped)
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._tokenizer = load_tokenizer(folder / "tokenizer.json")
        self._tokenizer.enable_truncation(manifest.max_tokens)

    def tokenize(self, text: str, pair: str | None = None) -> Any:
        """The first window of tokens. Any further ones are in its `overflowing`."""
        return self._tokenizer.encode(text, pair)

    def run(self, tokens: Any) -> Floats:
        return self.run_batch([tokens])[0]

    def run_batch(self, batch: Sequence[Any]) -> Floats:
        """A row for each. Quantisation scales the whole batch at once, so a row depends a little on the others."""
        columns = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
        feed = {name: np.zeros((len(batch), max(map(len, batch))), np.int64) for name in self._inputs}
        for name, rows in feed.items():
            for row, tokens in zip(rows, batch, strict=True):
                row[: len(tokens)] = getattr(tokens, columns[name])
        return self._session.run(None, feed)[0].reshape(len(batch), -1)


if __name__ == "__main__":
    _session(*map(Path, sys.argv[1:]))
