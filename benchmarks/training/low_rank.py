"""Tunes a cross-encoder by low-rank updates (LoRA), which are small enough to ship."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from inference.tuning import MAX_TOKENS

Labelled = tuple[tuple[str, str], float]

_RANK, _SCALE = 8, 2.0
_FROZEN_LAYERS = 2  # the lowest; leaving them out saves time and loses little
_BATCH, _RATE, _WARM_UP = 32, 1.2e-3, 0.06


class _Updated(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.layer = layer
        self.down = torch.nn.Parameter(torch.randn(_RANK, layer.in_features) / (3 * layer.in_features) ** 0.5)
        self.up = torch.nn.Parameter(torch.zeros(layer.out_features, _RANK))

    def forward(self, given: Any) -> Any:
        return self.layer(given) + given @ self.down.T @ (_SCALE * self.up.T)


def _add_updates(model: Any) -> dict[str, _Updated]:
    frozen = tuple(f"deberta.encoder.layer.{number}." for number in range(_FROZEN_LAYERS))
    updated = {}
    for name, layer in list(model.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            layer.to(torch.bfloat16)
            if not name.startswith(frozen):
                updated[name] = _Updated(layer)
                model.set_submodule(name, updated[name])
    return updated


def logits(model: Any, tokenizer: Tokenizer, pairs: Sequence[tuple[str, str]]) -> Any:
    tokenizer.enable_truncation(MAX_TOKENS)
    tokenizer.enable_padding(pad_to_multiple_of=4)  # each new shape costs time
    encoded = tokenizer.encode_batch(list(pairs))
    ids, mask = torch.tensor([each.ids for each in encoded]), torch.tensor([each.attention_mask for each in encoded])
    with torch.autocast("cpu", torch.bfloat16):
        return model(input_ids=ids, attention_mask=mask).logits[:, 0].float()


def _batches(examples: Sequence[Labelled], chance: random.Random) -> list[list[Labelled]]:
    """Of about equal lengths, so that little is padding."""
    ordered = sorted(examples, key=lambda each: sum(map(len, each[0])) * chance.uniform(0.9, 1.1))
    batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
    return chance.sample(batches, len(batches))


def _load(updated: dict[str, _Updated], path: Path) -> None:
    with np.load(path) as file, torch.no_grad():
        for name, layer in updated.items():
            layer.up.copy_(torch.from_numpy(file[f"{name}.up"]) / _SCALE)
            layer.down.copy_(torch.from_numpy(file[f"{name}.down"]))


def tune(
    model: Any,
    tokenizer: Tokenizer,
    epochs: Sequence[Sequence[Labelled]],
    path: Path,
    report: Callable[[str], None],
    *,
    resume: bool = False,
) -> None:
    """Writes the updates to `path`, for `inference.tuning.merge`. With `resume`, it starts from those, more gently."""
    torch.manual_seed(0)
    chance, updated = random.Random(0), _add_updates(model)
    if resume:
        _load(updated, path)
    batches = [_batches(examples, chance) for examples in epochs]
    steps, rate = sum(map(len, batches)), _RATE / 2 if resume else _RATE
    optimiser = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    )
    for number, epoch in enumerate(batches, start=1):
        total = 0.0
        for batch in epoch:
            pairs, labels = zip(*batch, strict=True)
            found = logits(model, tokenizer, pairs)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(found, torch.tensor(labels) * 0.99 + 0.005)
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], 1.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        report(f"Epoch {number} of {len(batches)}: loss {total / len(epoch):.3f}")
    arrays: dict[str, Any] = {}
    for name, layer in updated.items():
        arrays[f"{name}.up"] = (_SCALE * layer.up).detach().numpy().astype(np.float16)
        arrays[f"{name}.down"] = layer.down.detach().numpy().astype(np.float16)
    np.savez_compressed(path, **arrays)
