"""Fits the geometry to photographs and frames."""
