"""Pixels to cracks: networks, data sets, training, scores, runtimes and shipped weights."""
