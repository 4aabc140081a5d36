"""Training and export. It needs the `train` extra."""
