"""The serial devices: sync controller, encoders and flash controllers."""
