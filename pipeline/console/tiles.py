"""A small picture of each camera's latest frame, sampled from the ring. That spares decoding it from disk."""

import cv2

from pipeline.graph.messages import Message, Recorded
from pipeline.job import Job

_WIDTH_PX = 320
_JPEG_QUALITY = 75


class Tiles:
    """The job's thread only notes which frame is latest. One other thread asks for the pictures."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._latest: list[Recorded | None] = [None] * len(job.tally.cameras)
        self._pictures: list[bytes | None] = [None] * len(self._latest)
        job.watchers.append(self._see)

    def pictures(self) -> list[bytes | None]:
        """As JPEG. A camera keeps its last one if the frame has left the ring, or the job has ended."""
        if ring := self._job.ring:
            for latest in filter(None, self._latest):
                frame = latest.frame
                size = _WIDTH_PX, min(max(_WIDTH_PX * frame.height // frame.width, 1), _WIDTH_PX)
                sample = cv2.resize(ring.image(frame, latest.lease), (2 * size[0], 2 * size[1]))
                if ring.holds(frame.camera, latest.lease):
                    tile = cv2.resize(sample, size, interpolation=cv2.INTER_AREA)
                    encoded = cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
                    self._pictures[frame.camera] = encoded.tobytes()
        return self._pictures

    def _see(self, message: Message) -> None:
        if isinstance(message, Recorded):
            self._latest[message.frame.camera] = message
