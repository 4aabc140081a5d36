"""The vehicle: its configuration, its devices and the run format."""
