"""Reference firmware for the sync controller, on a 16 MHz ATmega328P board."""

from rig.firmware.build import BuildError, build_firmware

__all__ = ["BuildError", "build_firmware"]
