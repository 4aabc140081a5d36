"""Compiles the producer on demand, once for each version of its sources."""

import hashlib
import os
import platform
import tempfile
from pathlib import Path

from rig.toolchain import BuildError, run_tool

SOURCES = Path(__file__).parent / "producer"
FLAGS = ("-std=gnu11", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")


def compiled_producer() -> Path:
    digest = hashlib.sha256(repr((FLAGS, platform.machine(), platform.libc_ver())).encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        digest.update(source.name.encode() + source.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tunnelrig"
    library = cache / f"gentl-{digest.hexdigest()[:16]}.so"
    if not library.exists():
        try:
            _compile(library)
        except OSError as error:
            raise BuildError(
                f"The bench's camera producer can't be built in {cache}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that you can write to."
            ) from error
    return library


def _compile(library: Path) -> None:
    library.parent.mkdir(parents=True, exist_ok=True)
    # Built aside and renamed, because two benches may start at once.
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        built = Path(scratch) / library.name
        run_tool(["cc", *FLAGS, *sorted(SOURCES.glob("*.c")), "-o", built, "-ldl"], "gcc libc6-dev")
        built.replace(library)
