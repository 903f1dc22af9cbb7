"""Loads what the first request would otherwise wait for.

The launcher calls these before it forks, so nothing here may start a thread, keep a file open or query the database.
"""

from django.urls import resolve

from inference.classifier import load_classifiers
from inference.downloads import model_folder
from inference.encoder import load_encoder
from inference.llm import transport
from inference.runtime import Manifest
from memories.changes import judge
from routing.grammar.commands.phrases import forms


def load_views() -> None:
    resolve("/health")  # imports every view
    forms()


def load_models(encoder: str, *, with_client: bool = False) -> None:
    """`with_client` adds the client of the language model."""
    if Manifest.read(model_folder(encoder)).runtime == "onnx":  # torch starts threads
        load_encoder(encoder)
    load_classifiers(encoder)
    judge.load()
    if with_client:
        transport.load_sdk()
