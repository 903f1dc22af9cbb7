#!/usr/bin/env python
"""Django's own command line, with the private database running for as long as the command does."""

from memproject.cli import manage

if __name__ == "__main__":
    manage()
