"""Where things are in a run's folder. No name comes from the manifest, so none can lead outside it."""

from pathlib import Path

EVENTS = "events"
TELEMETRY = "telemetry"


def camera_stream(camera: int) -> str:
    return f"camera{camera + 1:02}"


def segment_path(stream: Path, number: int) -> Path:
    return stream / f"{number:06}.mcap"


def segment_paths(stream: Path) -> list[Path]:
    return sorted(stream.glob("[0-9]" * 6 + ".mcap"))
