"""A model that Recollect fetches and runs itself, with Ollama. Only `wishes` needs Django."""
