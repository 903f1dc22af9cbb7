"""Obsidian and Foam vaults, in and out."""
