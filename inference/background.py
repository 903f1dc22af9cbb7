"""Ordinary, unrelated texts. A query's cosines to them show what "no match" looks like for any encoder."""

from pathlib import Path


def background_texts() -> list[str]:
    return Path(__file__).with_name("background.txt").read_text(encoding="utf-8").splitlines()
