"""Runs the C tools that the firmware and the bench need, and the main job doesn't."""

import subprocess
from pathlib import Path

from rig.errors import DeviceError


class BuildError(DeviceError):
    """C code couldn't be compiled. The message names what to install."""


def run_tool(command: list[str | Path], packages: str) -> None:
    """Runs a compiler or one of its companions, which the Debian `packages` provide."""
    fix = f"On Debian or Ubuntu, run: apt install {packages}"
    try:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise BuildError(f"{command[0]} is not installed. {fix}") from error
    if result.returncode:
        cause = next((line for line in result.stderr.splitlines() if "error" in line), result.stderr.strip())
        raise BuildError(f"{command[0]} failed: {cause}\nA header or library may be missing. {fix}")
