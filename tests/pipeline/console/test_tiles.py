from types import SimpleNamespace

import cv2
import numpy as np

from pipeline.console.tiles import Tiles
from pipeline.graph.messages import Recorded
from pipeline.graph.ring import Ring, allocated_ring
from pipeline.tally import Tally
from rig.events import Frame, Trigger
from tests.large_result import made_up_manifest

SIZE = (1024, 544)


def greys(tiles):
    return [each and round(cv2.imdecode(np.frombuffer(each, np.uint8), 0).mean()) for each in tiles.pictures()]


def test_a_tile_is_its_own_cameras_latest_recorded_frame_and_outlasts_the_ring():
    manifest = made_up_manifest(SIZE, camera=[{}, {}])
    with allocated_ring(manifest.config, 2) as spec:
        job = SimpleNamespace(tally=Tally(manifest), watchers=[], ring=Ring(spec))
    tiles = Tiles(job)

    def record(lease, grey):
        job.ring.claim(1, lease)[:] = grey
        job.watchers[0](Recorded(Frame(1, Trigger(lease, 0, 0), *SIZE), lease))

    record(0, 40)
    record(1, 80)
    assert greys(tiles) == [None, 80]
    job.ring.claim(1, 3)[:] = 200  # the same slot, for a frame that may never be recorded
    assert greys(tiles) == [None, 80]
    record(4, 120)
    assert greys(tiles) == [None, 120]
    job.ring = None
    assert greys(tiles) == [None, 120]
