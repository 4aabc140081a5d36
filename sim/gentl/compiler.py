"""Compiles the producer on demand, once for each version of its sources."""

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parent / "producer"
FLAGS = ("-std=gnu11", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread")


class BuildError(Exception):
    """The producer can't be compiled. The message says why, and the fix."""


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
    compiler = shutil.which("cc")
    if compiler is None:
        raise BuildError("The bench's cameras need a C compiler, and `cc` isn't on the PATH. Install gcc.")
    library.parent.mkdir(parents=True, exist_ok=True)
    # Built aside and renamed, because two benches may start at once.
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        built = Path(scratch) / library.name
        command = [compiler, *FLAGS, *map(str, sorted(SOURCES.glob("*.c"))), "-o", str(built), "-ldl"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode:
            cause = next((line for line in result.stderr.splitlines() if "error" in line), result.stderr)
            raise BuildError(
                f"`cc` can't compile the bench's camera producer: {cause.strip()}. "
                "It needs Linux and the C library's headers (libc6-dev)."
            )
        built.replace(library)
