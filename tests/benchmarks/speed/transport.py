"""Frames copied into shared memory and handed to another process, by our graph and by dora-rs.

Ours passes through three stages, which match each frame to its trigger and account for it. dora's has one hop.
Run as a script, this file is one of dora's two nodes.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

HEIGHT, WIDTH, TRIGGERS = 2168, 4096, 250


class Copying:
    """A vehicle whose cameras cost nothing but the copy."""

    def __init__(self, run):
        self._frame = np.ones(HEIGHT * WIDTH, np.uint8)

    def sync(self):
        from rig.events import Trigger
        from sim.scripted import ScriptedSync

        return ScriptedSync([Trigger(number, number, number) for number in range(TRIGGERS)], None)

    def camera(self, index):
        from msgspec.structs import replace

        from sim.scripted import UNTIMED, ScriptedCamera

        def expose(number, into):
            into[: self._frame.size] = self._frame
            return replace(UNTIMED, width=WIDTH, height=HEIGHT)

        return ScriptedCamera(TRIGGERS, expose)


def ours(folder):
    from calibration.chainage import Chainage
    from pipeline.graph.messages import Recorded
    from pipeline.graph.plan import Devices, Plan
    from pipeline.job import Job
    from rig.config import load_config
    from rig.run.manifest import Manifest

    plan, times = Plan(run=str(folder), devices=Devices(f"{__name__}:Copying"), records=False), []
    with Job(plan, Manifest(load_config(None), "simulated", Chainage(0))) as job:
        job.watchers.append(lambda message: isinstance(message, Recorded) and times.append(time.perf_counter()))
        job.run(TRIGGERS)
    return steady_rate(times)


def steady_rate(times):
    times = times[len(times) // 10 :]
    return (len(times) - 1) / (times[-1] - times[0])


def dora(folder):
    """In a network namespace of its own, since dora looks for peers on the network.

    It locks its pool in memory, and is 20 times slower if it can't: run it as root, or raise `ulimit -l`.
    """
    node = {"path": sys.executable, "env": {"DORA_NODE_SHM_POOL_SIZE": "268435456"}}
    camera = {"id": "camera", "args": f"{__file__} camera", "inputs": {"done": "reader/done"}, "outputs": ["frame"]}
    reader = {"id": "reader", "args": f"{__file__} reader", "inputs": {"frame": "camera/frame"}, "outputs": ["done"]}
    (folder / "flow.yml").write_text(json.dumps({"nodes": [node | camera, node | reader]}))
    as_root = ["--map-root-user"] if os.geteuid() else []
    isolated = ["unshare", *as_root, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = [*isolated, Path(sys.executable).with_name("dora"), "run", "flow.yml", "--stop-after", "60"]
    subprocess.run(command, cwd=folder, env=os.environ | {"HOME": str(folder)}, check=True, capture_output=True)
    return float((folder / "rate").read_text())


def dora_node(role):
    import pyarrow
    from dora import Node

    node, frame, times = Node(), np.ones(HEIGHT * WIDTH, np.uint8), []
    if role == "camera":
        for number in range(8 * TRIGGERS):
            if number >= 8:
                node.next(0.1)  # a receipt, though dora may drop a message
            with node.send_output_raw("frame", frame.size) as buffer:
                np.frombuffer(buffer, np.uint8)[:] = frame
        return
    while (event := node.next()) and event["type"] == "INPUT":
        assert event["value"].to_numpy()[-1] == 1
        times.append(time.perf_counter())
        node.send_output("done", pyarrow.array([len(times)]))
    Path("rate").write_text(str(steady_rate(times)))


def report(inputs):
    (folder := inputs.folder / "transport").mkdir()
    print(f"\nTransport: ours {ours(folder):.0f} frames/s, dora-rs {dora(folder):.0f} frames/s")


if __name__ == "__main__":
    dora_node(sys.argv[1])
