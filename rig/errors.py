"""The error that blames the hardware."""


class DeviceError(Exception):
    """A device can't be used. The message names the device and the fix."""
