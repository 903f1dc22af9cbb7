"""The encoder, the reranker and the language model client."""
