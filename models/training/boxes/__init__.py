"""Training and scoring the network that draws boxes."""
