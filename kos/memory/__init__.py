"""The tools that search, save and forget memories. The store itself is the `memories` package."""
