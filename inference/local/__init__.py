"""A model that Recollect downloads and runs itself, with Ollama."""
