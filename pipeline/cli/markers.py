"""What the crew types during a run: markers, notes, and `stop`."""

import contextlib
import signal
import sys
import threading
import time

from calibration.chainage import read_chainage
from calibration.errors import InputError
from calibration.notations import NoChainageError
from pipeline.graph.messages import Stop
from pipeline.job import Job
from pipeline.track.markers import typed_ring
from rig.events import Alarm, Marker

HELP = (
    "At a marker press Enter, then type its chainage, or a ring such as R1234. Other text is a note.\n"
    "Type stop, or press Ctrl-C, to end."
)

_LONGEST = 1000


class Keyboard:
    """Enter alone fixes the position for the next line, so that nobody has to type at speed."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._pending: Marker | None = None

    def listen(self) -> None:
        # A job in the background that reads its terminal would otherwise be suspended, recording and all.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        threading.Thread(target=self._read, daemon=True).start()

    def take(self, line: str) -> None:
        job, now_ns = self._job, time.monotonic_ns()
        text, manifest = line.strip()[:_LONGEST], job.tally.manifest
        if text.casefold() == "stop":
            job.supervisor.send(Stop())
            return
        place = self._pending if text and self._pending else Marker("", job.tally.count_at(now_ns), now_ns)
        self._pending = None if text else place
        job.supervisor.send(Marker(text, place.count, place.time_ns))
        metres, notation = manifest.metres(place.count), manifest.start.notation
        where = notation.write(metres)
        try:
            error_m = metres - read_chainage(text, line=notation).metres
            echo = f"Marker {text} is at {where} by the wheel: {error_m:+.2f} m."
        except NoChainageError:
            what = "Note" if typed_ring(text) is None else "Ring"
            echo = f"{what} at {where}: {text}" if text else f"Marked {where}. Now type its chainage, or a note."
        except InputError as error:
            self._pending = place
            echo = f"{error} The place is kept for what you type next."
        job.tally.notices.append(Alarm("marker", "", echo, now_ns))

    def _read(self) -> None:
        # Unbuffered, because a thread that holds a buffer's lock at exit aborts the interpreter.
        with contextlib.suppress(OSError, AttributeError), open(sys.stdin.fileno(), "rb", 0, closefd=False) as typed:
            for line in typed:
                self.take(line.decode(errors="replace"))
