"""Stand-ins for the vehicle: lining renderer, replay and device emulators."""
