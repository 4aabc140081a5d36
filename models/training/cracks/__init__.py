"""Training the networks that mark crack pixels."""
