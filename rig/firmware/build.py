"""Compiles the firmware on demand, so that the main job needs no compiler."""

import subprocess
from pathlib import Path

_FLAGS = ("-mmcu=atmega328p", "-DF_CPU=16000000UL", "-std=gnu11", "-O2", "-flto", "-Wall", "-Wextra")
_PACKAGES = "gcc-avr avr-libc"


class BuildError(Exception):
    """C code couldn't be compiled. The message names what to install."""


def build_firmware(out: Path) -> Path:
    """Writes `sync.elf` and `sync.hex` into the folder `out`, and returns the path of the second."""
    out.mkdir(parents=True, exist_ok=True)
    elf, image = out / "sync.elf", out / "sync.hex"
    sources = sorted(Path(__file__).parent.glob("*.c"))
    run_tool(["avr-gcc", *_FLAGS, *sources, "-o", elf], _PACKAGES)
    run_tool(["avr-objcopy", "-O", "ihex", "-j", ".text", "-j", ".data", elf, image], _PACKAGES)
    return image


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
