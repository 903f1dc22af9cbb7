"""What the kb_* tools do. `kos.tools.builtin.wiki` declares them."""
