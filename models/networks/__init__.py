"""Network definitions, for training. They need torch."""
