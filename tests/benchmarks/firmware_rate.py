"""The highest encoder rate that the firmware counts exactly, under simavr.

Each trial runs the real driver with 150 flashed triggers a second, and loses reports so that they
are asked for again. It passes if every latched count is the true one and no edge was missed.

    python tests/benchmarks/firmware_rate.py [SECONDS_A_TRIAL]
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from calibration.odometry import Wheel
from rig.config import resolve_config
from sim.serial.bench import VirtualBench
from sim.serial.simavr import SimavrBoard, SimavrBuild, build_simavr

TRIGGERS_PER_S = 150
STEP_PER_S = 5000


def is_exact(build: SimavrBuild, edges_per_s: int, duration_s: float) -> bool:
    # The odd factor keeps the edges from falling in step with the processor's clock.
    speed_m_s = edges_per_s * Wheel().m_per_count * 1.000137
    config = resolve_config({"trigger": {"pitch_m": speed_m_s / (TRIGGERS_PER_S + 0.37)}}, Path("rig.toml"))
    with closing(SimavrBoard(build)) as board:
        bench = VirtualBench(config, lambda time_ns: speed_m_s * time_ns / 1e9, board)
        bench.sync.start()
        for _ in range(round(duration_s * 10)):
            bench.controller.drop_reports(3)
            bench.run(0.1)
        bench.finish()
    widths_us = [pulse.flash_width_us for pulse in bench.pulses]
    exact = not bench.alarms() and not bench.misplaced()
    print(
        f"{edges_per_s:>7} edges/s  {len(bench.pulses)} triggers  30 µs flash {min(widths_us):.1f} to "
        f"{max(widths_us):.1f} µs  {'exact' if exact else f'NOT exact {bench.alarms()}'}",
        flush=True,
    )
    return exact


def main() -> None:
    duration_s = float(sys.argv[1]) if len(sys.argv) > 1 else 3.0
    with tempfile.TemporaryDirectory() as folder:
        build = build_simavr(Path(folder))
        edges_per_s = 35_000
        while is_exact(build, edges_per_s, duration_s):
            edges_per_s += STEP_PER_S
    print(f"Highest exact rate: {edges_per_s - STEP_PER_S} edges/s")


if __name__ == "__main__":
    main()
