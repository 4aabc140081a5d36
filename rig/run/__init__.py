"""The run format: a manifest, and MCAP segments of frames, events and telemetry."""
