"""YOLOX, with a context module between its backbone and its neck."""
