"""Bench cameras: a GenTL producer of our own, and the Python that drives it."""
