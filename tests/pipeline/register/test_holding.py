import random

import numpy as np
import pytest
from msgspec.structs import replace

from calibration.chainage import Chainage
from pipeline.register.merging import Merger
from pipeline.register.records import Area, Located, Piece
from tests.large_result import made_up_manifest

MANIFEST = replace(made_up_manifest(), start=Chainage(0))


def sightings(stops_m, seed, cracks_per_m=5, cameras=2):
    """Each frame misses other stretches of each crack, and is a few millimetres out, so bridges come and go."""
    chance, length_m, frames = np.random.default_rng(seed), max(stops_m) + 1, []
    count = round(cracks_per_m * length_m)
    angles = chance.uniform(0, 6.3, (count, 1)) + chance.normal(0, 0.3, (count, 40))
    starts = chance.uniform((0, 0), (length_m, cameras * 0.5), (count, 1, 2))
    cracks = starts + 0.02 * np.stack([np.cos(angles), np.sin(angles)], axis=-1).cumsum(axis=1)
    for number, at_m in enumerate(stops_m):
        for camera in range(cameras):
            low, high, lines = np.array([at_m, camera * 0.5]), np.array([at_m + 0.9, camera * 0.5 + 0.55]), []
            for crack in cracks[np.abs(starts[:, 0, 0] - at_m) < 2]:
                shown = ((crack >= low) & (crack <= high)).all(axis=1) & (chance.random(10) > 0.25).repeat(4)
                edges = np.flatnonzero(np.diff(shown, prepend=False, append=False)).reshape(-1, 2)
                lines += [crack[a:b] + chance.normal(0, 0.002, 2) for a, b in edges if b - a > 1]
            wet = [Area("seepage", tuple(low.tolist()), (at_m + 0.8, low[1] + 0.1), 0.9)] * (chance.random() < 0.3)
            points = np.concatenate([np.empty((0, 2)), *lines]).round(5).tobytes()
            frames.append(Located(number, camera, 0.002, [Piece([len(line)], 0.99) for line in lines], points, wet))
    return frames


def at_once(frames):
    merger = Merger(MANIFEST)
    for frame in frames:
        merger.add(frame)
    return {defect.row.id: defect for defect in merger.revise().defects}


def bit_by_bit(frames, kept_frames, every=1, manifest=MANIFEST):
    """The register, the most frames that were held, and how many were recalled."""
    by_key, recalled, register, most = {(each.trigger, each.camera): each for each in frames}, [], {}, 0
    merger = Merger(manifest, lambda *key: recalled.append(key) or by_key[key], kept_frames)
    for done, frame in enumerate(frames, 1):
        merger.add(frame)
        most = max(most, len(merger._holding))
        if done % every == 0 or done == len(frames):
            revision = merger.revise()
            for name in revision.retired:
                del register[name]
            assert revision.fresh == {defect.row.id for defect in revision.defects} - register.keys()
            register |= {defect.row.id: defect for defect in revision.defects}
            assert merger.rows == len(register)
    return register, most, len(recalled)


@pytest.mark.parametrize(("seed", "kept_frames", "every"), [(0, 0, 1), (1, 0, 3), (2, 1, 1), (3, 1, 2)])
def test_letting_frames_go_changes_nothing_in_any_order(seed, kept_frames, every):
    frames = sightings([*np.arange(0, 6, 0.75), 3.1, 3.85], seed)
    expected = at_once(frames)
    assert len(expected) > 5
    register, _, recalled = bit_by_bit(
        random.Random(seed).sample(frames + frames[:4], len(frames) + 4), kept_frames, every
    )
    assert recalled > 10
    assert register == expected


def test_cracks_keep_their_rows_when_the_vehicle_backs_over_ground_that_was_let_go():
    frames = sightings([*np.arange(0, 18, 0.75), *np.arange(1.2, 6, 0.75)], seed=4, cracks_per_m=2)
    register, _, recalled = bit_by_bit(frames, kept_frames=8)
    assert recalled
    assert register == at_once(frames)


@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
def test_rolling_on_holds_few_frames_and_recalls_none(direction):
    stops_m = np.arange(0, 90, 0.75)[:: 1 if direction == "increasing" else -1]
    frames = sightings(stops_m.tolist(), seed=5, cracks_per_m=2)
    _, most, recalled = bit_by_bit(frames, kept_frames=16, every=4, manifest=replace(MANIFEST, direction=direction))
    assert (recalled, most < 40 < len(frames) / 4) == (0, True)


def test_letting_frames_go_changes_nothing_where_ends_keep_changing_partners():
    frames = sightings(
        [0.82, 0.67, 3.71, 3.79, 2.36, 0.14, 3.7, 2.94, 1.92, 2.92, 1.84, 0.23], seed=161, cracks_per_m=15, cameras=1
    )
    shuffled = [frames[index] for index in [9, 7, 0, 11, 4, 10, 2, 3, 6, 8, 1, 5]]
    assert bit_by_bit(shuffled, kept_frames=50, every=2)[0] == at_once(frames)


def test_a_trunk_loses_a_branch_that_a_later_frame_shows_turning_away():
    def frame(number, *lines):
        return Located(number, 0, 0.002, [Piece([len(line)], 0.99) for line in lines], np.concatenate(lines).tobytes())

    frames = [frame(0, [(0, 0), (0.5, 0)], [(0.1, 0.3), (0.3, 0.04)]), frame(1, [(0.2, 0.17), (0.3, 0.04), (0.5, 0.1)])]
    assert (len(at_once(frames[:1])), len(at_once(frames))) == (1, 2)
    assert bit_by_bit(frames, kept_frames=0)[0] == at_once(frames)
