"""A pretrained DeBERTa cross-encoder, cut down for short texts, and the small updates that tune it to one question.

It needs torch, so only training and the conversion to ONNX import it.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

MAX_TOKENS = 112
_VOCABULARY = 40_000  # the commonest of its 128,000 pieces; the others would double its memory
_SPAN = 48  # tokens further apart count as this far apart, which makes attention several times cheaper


def load_base(name: str, *, is_local: bool = False) -> tuple[Any, Tokenizer]:
    """The model has one output, which starts as the log-odds of a contradiction."""
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32, local_files_only=is_local)
    described = json.loads(AutoTokenizer.from_pretrained(name, local_files_only=is_local).backend_tokenizer.to_str())
    pieces = described["model"]["vocab"]
    kept = [row for row, (piece, _) in enumerate(pieces) if row < _VOCABULARY or len(piece) == 1]
    described["model"]["vocab"] = [pieces[row] for row in kept]
    described["added_tokens"] = [each for each in described["added_tokens"] if each["id"] < _VOCABULARY]
    embeddings, encoder = model.deberta.embeddings, model.deberta.encoder
    embeddings.word_embeddings = torch.nn.Embedding.from_pretrained(embeddings.word_embeddings.weight[kept])

    middle = encoder.position_buckets
    near = encoder.rel_embeddings.weight[middle - _SPAN : middle + _SPAN]
    encoder.rel_embeddings = torch.nn.Embedding.from_pretrained(near.clone())
    encoder.position_buckets = -1
    for layer in encoder.layer:
        layer.attention.self.position_buckets, layer.attention.self.pos_ebd_size = -1, _SPAN

    head, contradiction = model.classifier, model.config.label2id["contradiction"]
    model.classifier = torch.nn.Linear(head.in_features, 1)
    against_the_rest = torch.full((1, head.out_features), -0.25).index_fill(1, torch.tensor(contradiction), 0.5)
    model.classifier.load_state_dict({"weight": against_the_rest @ head.weight, "bias": against_the_rest @ head.bias})
    return model.eval().requires_grad_(False), Tokenizer.from_str(json.dumps(described))


def merge(model: Any, updates: Path) -> None:
    """The file holds, for some linear layers, two thin matrices whose product is added to the layer's weights."""
    with np.load(updates) as file:
        for name, layer in model.named_modules():
            if f"{name}.up" in file:
                up, down = (file[f"{name}.{part}"].astype(np.float32) for part in ("up", "down"))
                layer.weight += torch.from_numpy(up @ down)
