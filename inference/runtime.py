"""Runs an exported model on ONNX Runtime."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
_In = TypeVar("_In")
_Out = TypeVar("_Out")

THREADS = min(os.cpu_count() or 1, 8)
_executor = ThreadPoolExecutor(THREADS, thread_name_prefix="inference")


def parallel_map(function: Callable[[_In], _Out], items: Sequence[_In]) -> Iterator[_Out]:
    """Map on the shared, bounded executor, a few items at a time so that one long write cannot starve a search."""
    step = 8 * THREADS
    for start in range(0, len(items), step):
        yield from _executor.map(function, items[start : start + step])


@dataclass(frozen=True)
class Manifest:
    max_tokens: int
    query_prefix: str = ""
    passage_prefix: str = ""
    runtime: str = "onnx"

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "manifest.json").read_text()))


class OnnxModel:
    """One text a call, on one thread.

    Dynamic quantisation scales activations over the whole batch, so batching would make a text's vector depend on
    the other texts. Padding would cost more than batching saves on a CPU, too.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every input length
        options.log_severity_level = 3
        slower = ["SkipLayerNormFusion"]  # than the two steps that it fuses, by a tenth of the whole
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=slower
        )
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(manifest.max_tokens)

    def tokenize(self, text: str, pair: str | None = None) -> Any:
        """The first window of tokens. Any further ones are in its `overflowing`."""
        return self._tokenizer.encode(text, pair)

    def run(self, tokens: Any) -> Floats:
        columns = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        feed = {name: np.array([columns[name]], dtype=np.int64) for name in self._inputs}
        return self._session.run(None, feed)[0].reshape(-1)
