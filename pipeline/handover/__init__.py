"""The files that the engineer receives."""
