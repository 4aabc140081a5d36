"""Training the network that judges candidate cracks."""
