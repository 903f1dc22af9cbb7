"""Converts a sentence-transformers model to int8 ONNX: `python -m inference.export KIND NAME FOLDER [UPDATES]`.

The conversion is checked against the original. An encoder that does not survive quantisation stays in float32,
and one that cannot be exported at all is saved as it is and runs on torch.
"""

import json
import logging
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import PreTrainedTokenizerFast

from inference import tuning
from inference.runtime import Manifest, OnnxModel

_MIN_AGREEMENT = 0.98
_MAX_TOKENS = 512  # attention is quadratic, and passages are shorter than this anyway


def _background_texts() -> list[str]:
    """Ordinary, unrelated texts. A query's cosines to them show what "no match" looks like for any encoder."""
    return Path(__file__).with_name("background.txt").read_text(encoding="utf-8").splitlines()


class _Traceable(torch.nn.Module):
    def __init__(self, model: Any, inputs: list[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *tensors: Any) -> Any:
        return self.model(dict(zip(self.inputs, tensors, strict=True)))[self.output]


def _convert(model: Any, output: str, folder: Path, manifest: Manifest, agrees: Callable[[OnnxModel], bool]) -> bool:
    sample = model.tokenizer(["A sentence to trace the model with."], return_tensors="pt")
    inputs = [name for name in ("input_ids", "attention_mask", "token_type_ids") if name in sample]
    full, served = folder / "float32.onnx", folder / "model.onnx"
    torch.onnx.export(
        _Traceable(model, inputs, output).eval(),
        tuple(sample[name] for name in inputs),
        str(full),
        input_names=inputs,
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs},
        opset_version=17,
        dynamo=False,
    )
    model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    # reduce_range avoids overflow on x86 processors without VNNI.
    quantize_dynamic(full, served, per_channel=True, reduce_range=True)
    if agrees(OnnxModel(folder, manifest, is_final=False)):
        full.unlink()
        return True
    full.replace(served)
    return agrees(OnnxModel(folder, manifest, is_final=False))


def _load_options(name: str) -> dict[str, Any]:
    """If the hub cannot be reached, go straight to what is on disk: its client would retry for minutes."""
    is_local = Path(name).is_dir()
    if not is_local:
        try:
            get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=30)
        except Exception as error:  # any answer, even a refusal, comes with a response
            is_local = getattr(error, "response", None) is None
    as_exported = {"attn_implementation": "eager", "dtype": torch.float32}  # some are published in half precision
    return {"device": "cpu", "model_kwargs": as_exported, "local_files_only": is_local}


def _prefixes(name: str, model: Any) -> tuple[str, str]:
    query = model.prompts.get("query", "")
    passage = model.prompts.get("document") or model.prompts.get("passage", "")
    if not query and "e5" in Path(name).name.lower().split("-"):  # E5 needs these, but its files do not say so
        return "query: ", "passage: "
    return query, passage


def export_encoder(name: str, folder: Path) -> Manifest:
    model = SentenceTransformer(name, **_load_options(name))
    query_prefix, passage_prefix = _prefixes(name, model)
    manifest = Manifest(min(model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS), query_prefix, passage_prefix)
    texts = [passage_prefix + text for text in _background_texts()]
    expected = model.encode(texts, prompt="", normalize_embeddings=True)
    np.save(folder / "background.npy", expected)

    def agrees(converted: OnnxModel) -> bool:
        found = np.array([converted.run(converted.tokenize(text)) for text in texts[:32]])
        cosines = (found * expected[:32]).sum(axis=1) / np.linalg.norm(found, axis=1)
        return bool(cosines.min() >= _MIN_AGREEMENT)

    with suppress(Exception):  # tracing fails in as many ways as there are architectures
        if _convert(model, "sentence_embedding", folder, manifest, agrees):
            return manifest
    model.save(str(folder / "torch"))
    return replace(manifest, runtime="torch")


def export_reranker(name: str, folder: Path) -> Manifest:
    model = CrossEncoder(name, **_load_options(name))
    texts = _background_texts()
    pairs = [(text[:40], other) for index, text in enumerate(texts[:12]) for other in texts[index : index + 2]]
    expected = model.predict(pairs, activation_fn=torch.nn.Identity())

    def agrees(converted: OnnxModel) -> bool:
        found = [converted.run(converted.tokenize(*pair))[0] for pair in pairs]
        return bool(np.corrcoef(found, expected)[0, 1] >= _MIN_AGREEMENT)

    manifest = Manifest(max_tokens=320)
    if not _convert(model, "scores", folder, manifest, agrees):
        raise ValueError("its ONNX form scores differently from the original")
    return manifest


class _Tuned(torch.nn.Module):
    """Looks to `_convert` like a sentence-transformers model."""

    def __init__(self, name: str, updates: Path) -> None:
        super().__init__()
        self.model, tokenizer = tuning.load_base(name, is_local=_load_options(name)["local_files_only"])
        tuning.merge(self.model, updates)
        inputs = ["input_ids", "attention_mask"]
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_input_names=inputs)

    def forward(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return {"scores": self.model(**inputs).logits}


def export_tuned(name: str, folder: Path, updates: Path) -> Manifest:
    model, texts = _Tuned(name, updates), _background_texts()[:12]
    # Some pairs must contradict each other, or all scores would be alike.
    pairs = [(text, other) for text in texts for other in (texts[0], f"that is no longer so: {text}")]
    expected = [float(model(model.tokenizer(*pair, return_tensors="pt"))["scores"]) for pair in pairs]

    def agrees(converted: OnnxModel) -> bool:
        found = [converted.run(converted.tokenize(*pair))[0] for pair in pairs]
        return bool(np.corrcoef(found, expected)[0, 1] >= _MIN_AGREEMENT)

    manifest = Manifest(max_tokens=tuning.MAX_TOKENS)
    if not _convert(model, "scores", folder, manifest, agrees):
        raise ValueError("its ONNX form scores differently from the original")
    return manifest


def main(kind: str, name: str, target: str, updates: str = "") -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    folder = Path(target)
    folder.mkdir()
    try:
        if kind == "tuned":
            manifest = export_tuned(name, folder, Path(updates))
        else:
            manifest = (export_encoder if kind == "encoder" else export_reranker)(name, folder)
    except Exception as error:  # the caller shows this line
        print(str(error).strip().partition("\n")[0][:200] or type(error).__name__)
        sys.exit(1)
    (folder / "manifest.json").write_text(json.dumps(asdict(manifest)))


if __name__ == "__main__":
    main(*sys.argv[1:])
