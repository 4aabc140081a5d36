import json
from contextlib import closing

import cv2
import numpy as np

from pipeline.register.result import Result
from rig.run.reader import Run
from tests.command import tunnelrig


def test_replay_and_detect_find_the_same_cracks_in_the_same_frames(small_demo, tmp_path):
    run, replayed = Run(small_demo / "run"), {}
    with closing(Result.open(small_demo / "result")) as result:
        for observation in result.observations(list(range(6))):
            frame = observation.frame
            name, stored = f"{frame.trigger.number}-{frame.camera}.bmp", run.find(frame.camera, frame.trigger.number)
            cv2.imwrite(str(tmp_path / name), run.read(stored, np.empty(frame.width * frame.height, np.uint8)))
            replayed[name] = [(crack.confidence, json.dumps(crack.paths)) for crack in observation.findings.cracks]
    tunnelrig("detect", tmp_path, "--out", tmp_path / "found")
    detected = {name: [] for name in replayed}
    for each in json.loads((tmp_path / "found" / "detections.json").read_text()):
        if each["kind"] == "crack":
            detected[each["image"]].append((each["confidence"], json.dumps(each["centreline_px"])))
    assert sum(map(len, replayed.values())) > 5
    assert detected == replayed
