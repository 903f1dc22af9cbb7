"""What a run's figures depend on, besides its set and its policy."""

import tomllib
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from django.conf import settings

from evaluation.datasets.types import digest_of
from inference.encoder import encoder_name
from memories.retrieval.ranker import bundled_ranker, served_ranker


def _recollect() -> str:
    try:
        return metadata.version("recollect")
    except metadata.PackageNotFoundError:  # a clone
        return tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]["version"]


def versions() -> dict[str, str]:
    ranker = served_ranker()
    return {
        "recollect": _recollect(),
        "encoder": encoder_name(),
        "reranker": settings.RECOLLECT_RERANKER,
        "ranker": f"{'bundled' if ranker == bundled_ranker() else 'refitted'} {digest_of(asdict(ranker))[:12]}",
    }
