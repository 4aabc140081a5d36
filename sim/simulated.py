"""A vehicle that rolls through a rendered tunnel."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from rig.config import RigConfig
from rig.devices import Camera, Pixels, Sync
from rig.events import Exposure
from rig.matching import DISCONNECTED
from rig.run.manifest import Manifest, read_manifest
from sim.journey import Course, Journey
from sim.lining import Lining, Renderer
from sim.scripted import UNTIMED, ScriptedCamera, ScriptedSync

# A seed's tunnel is fixed to the line: the lining's `along` is zero here, and this ring begins there.
ORIGIN_M = 12300.0
ORIGIN_RING = 1001


class Simulation(msgspec.Struct, frozen=True):
    """What only the simulator knows. `true_rig` is the rig as it really is, where the run has the nominal one."""

    seed: int
    length_m: float
    true_rig: RigConfig
    journey: Journey = Journey()

    def course(self, manifest: Manifest) -> Course:
        return Course(self.journey, manifest.config, self.true_rig.wheel, self.length_m)

    def alongs_m(self, manifest: Manifest, course: Course) -> list[float]:
        """Where on the lining the vehicle is at each trigger."""
        return [manifest.start.metres - ORIGIN_M + manifest.sign * ahead_m for ahead_m in course.ahead_m]

    def on_track(self, manifest: Manifest) -> RigConfig:
        """The true rig, as seen facing increasing chainage. For a decreasing run it has been turned round."""
        turned = tuple(
            replace(
                camera,
                angle_deg=-camera.angle_deg,
                tilt_deg=-camera.tilt_deg,
                roll_deg=camera.roll_deg % 360 - 180,
                right_m=-camera.right_m,
                ahead_m=-camera.ahead_m,
            )
            for camera in self.true_rig.cameras
        )
        return self.true_rig if manifest.sign > 0 else replace(self.true_rig, cameras=turned)


class SimulatedVehicle:
    def __init__(self, run: Path, simulation: dict[str, Any]) -> None:
        self._manifest = read_manifest(run)
        self._simulation = msgspec.convert(simulation, Simulation)
        self._course = self._simulation.course(self._manifest)

    def sync(self) -> Sync:
        return ScriptedSync(self._course.triggers, None)

    def camera(self, index: int) -> Camera:
        simulation, course = self._simulation, self._course
        config, alongs_m = simulation.on_track(self._manifest), simulation.alongs_m(self._manifest, course)
        optics = self._manifest.config.cameras[index]
        renderer = Renderer(Lining(config.tunnel, simulation.seed), config.view(index))
        gaps = [gap for gap in simulation.journey.gaps if gap.camera == optics.name]

        def expose(number: int, into: Pixels) -> Exposure:
            if any(gap.holds(course.ahead_m[number]) for gap in gaps):
                return replace(UNTIMED, fault=DISCONNECTED)
            image = into[: optics.width * optics.height].reshape(optics.height, optics.width)
            renderer.frame(alongs_m[number], number * len(config.cameras) + index, image)
            return replace(UNTIMED, width=optics.width, height=optics.height)

        return ScriptedCamera(len(alongs_m), expose)
