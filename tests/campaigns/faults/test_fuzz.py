"""Records with good checksums and wild contents. A run that holds one is read or refused, under a memory cap."""

import json
import multiprocessing
import random
import resource
import shutil
from concurrent.futures import ProcessPoolExecutor

import msgspec
import numpy as np

from calibration.errors import InputError
from pipeline.track.records import Corrections
from pipeline.track.settling import fit_run
from pipeline.track.survey import Survey
from rig.events import Alarm, Flaw, Frame, Loss, Marker, Motion, Stray, Trigger
from rig.run.checks import open_run
from rig.run.legs import Leg, breaks, end_leg
from rig.run.records import Closed, Continued, Opened
from rig.run.verify import verify
from tests.faults import forge, small_run, whole_frames

NEXT = Trigger(6, 7164, 6 * 10**8, 1, 1)
RECORDS = [
    *(NEXT, Closed(7), Opened(1), Loss(1, NEXT, "gone"), Flaw(1, NEXT, "dark"), Stray(1, 5), Motion(1, 2, 3)),
    *(Marker("K1+002", 3000, 10**8), Continued("K1+003", 4000, 10**8, 3), Alarm("kind", "cam1", "text", 1)),
    *[Frame(0, NEXT, 9, 70, True, (0.5, 0.5))] * 4,
]
NUMBERS = [0, 1, 2, 7, 999, 15_000, 10**5, 2**22, 2**31, 2**40, 2**62, 2**63, 10**30]
OTHERS = [None, True, 0.5, 1e308, "", "K9999+000", "R9999999", "\0", "\ud800", [], {}, [1e308, -1e4], "9" * 5000]


def mutated(value, dice):
    if isinstance(value, dict) and dice.random() < 0.95:
        key = dice.choice(sorted(value.keys() - {"type"}))
        return value | {key: mutated(value[key], dice)}
    if isinstance(value, int) and dice.random() < 0.9:
        return dice.choice(NUMBERS) * dice.choice([1, 1, -1])
    return dice.choice(OTHERS)


def forged(whole, run, dice):
    shutil.copytree(whole, run)
    for number in range(3, 3 + dice.randint(1, 2)):
        record = dice.choice(RECORDS)
        header = json.dumps(mutated(json.loads(msgspec.json.encode(record)), dice)).encode()
        if dice.random() < 0.05:
            header = dice.choice([header[:-1] + b', "x":' + b"[" * 99_999, header.replace(b'": "', b'": "\xff')])
        is_frame = isinstance(record, Frame)
        stream = "camera01" if is_frame == (dice.random() < 0.9) else "events"
        forge(run / stream / f"{number:06}.mcap", header, dice.randbytes(dice.choice([0, 630])) * is_frame)


def use(path):
    """All that commands do with a run's records. It gives the frames that could be read."""
    run = open_run(path)
    verify(run)
    list(breaks(run, run.triggers()))
    fit = fit_run(run, Corrections(run.manifest), {})
    msgspec.json.encode(fit.report(Survey(run.manifest, fit.track())))
    held = [(camera, *each) for camera in run.cameras for each in run.frames(camera).items()]
    found = {(camera, at) for camera, at, each in held if run.read(each, np.empty(630, np.uint8)) is not None}
    end_leg(run)
    msgspec.msgpack.encode(Leg.after(run, run.manifest.start))
    return found


def fuzz(folder, seeds):
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
    whole, refused, failures = small_run(folder / "whole"), 0, []
    for seed in seeds:
        forged(whole, run := folder / "run", random.Random(seed))
        try:
            assert use(run) >= whole_frames(whole).keys()
        except InputError:
            refused += 1
        except Exception as error:
            failures.append(f"seed {seed}: {error!r:.200}")
        shutil.rmtree(run)
    return refused, failures


def test_a_run_with_wild_records_is_read_or_refused(tmp_path, record_property):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        refused, failures = pool.submit(fuzz, tmp_path, range(1000)).result()
    record_property("refused", refused)
    assert not failures, "\n".join(failures)
    assert 100 < refused < 900
