"""Emulators of the serial devices. Each is stepped by time, on a pty or in virtual time."""
