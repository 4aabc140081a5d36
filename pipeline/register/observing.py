"""All that is kept of a frame's pixels. Nothing after this looks at them."""

from models.findings import Findings
from pipeline.coverage.glimpses import glimpse
from pipeline.gauging.sections import read_sections
from pipeline.register.records import Observation
from pipeline.track.landmarks import LandmarkFinder
from rig.devices import Pixels
from rig.events import Frame
from rig.run.manifest import Manifest


class Observer:
    def __init__(self, manifest: Manifest) -> None:
        self._landmarks = LandmarkFinder(manifest)

    def observe(self, frame: Frame, image: Pixels, findings: Findings) -> Observation:
        sections = read_sections(image, [path for crack in findings.cracks for path in crack.paths])
        return Observation(frame, findings, self._landmarks.find(frame, image), glimpse(image), sections)
