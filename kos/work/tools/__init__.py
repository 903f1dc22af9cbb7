"""What the three work tools do. `kos.tools.builtin.work` describes them to a model."""
