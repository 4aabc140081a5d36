"""The `tunnelrig` command."""
