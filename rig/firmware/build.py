"""Compiles the firmware on demand, so that the main job needs no compiler."""

from pathlib import Path

from rig.toolchain import run_tool

_FLAGS = ("-mmcu=atmega328p", "-DF_CPU=16000000UL", "-std=gnu11", "-O2", "-flto", "-Wall", "-Wextra")
_PACKAGES = "gcc-avr avr-libc"


def build_firmware(out: Path) -> Path:
    """Writes `sync.elf` and `sync.hex` into the folder `out`, and returns the path of the second."""
    out.mkdir(parents=True, exist_ok=True)
    elf, image = out / "sync.elf", out / "sync.hex"
    sources = sorted(Path(__file__).parent.glob("*.c"))
    run_tool(["avr-gcc", *_FLAGS, *sources, "-o", elf], _PACKAGES)
    run_tool(["avr-objcopy", "-O", "ihex", "-j", ".text", "-j", ".data", elf, image], _PACKAGES)
    return image
