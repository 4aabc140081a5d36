"""Times the proof of coverage and `report`, with 10,000 made-up defects over 5 km.

    python -m tests.benchmarks.report_time DIR [--pictures N]

Five kilometres of full-size frames would take 240 GB. So each camera has five whole ones, and whichever frame is asked
for, one of those is read, checked and decoded in its place. They come from the page cache, where a real run's would
come from its disk.
"""

import sys
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from pipeline.cli.handing_over import report
from pipeline.coverage.proof import coverage
from pipeline.register.result import Result
from rig.run.reader import Run
from tests.large_result import DIFFERENT_FRAMES, large_result


def timed(name, job):
    began, began_cpu = time.monotonic(), time.process_time()
    job()
    print(f"{name}: {time.monotonic() - began:.2f} s, and {time.process_time() - began_cpu:.2f} s of CPU")


def main(folder, *options):
    result, find = Path(folder) / "result", Run.find
    if not result.exists():
        large_result(Path(folder), size=(4096, 2168), recording={"codec": "lossless"})
    with closing(Result.open(result)) as stored:
        timed("coverage", lambda: coverage(stored))
    with patch.object(Run, "find", lambda run, camera, trigger: find(run, camera, trigger % DIFFERENT_FRAMES)):
        timed("report", lambda: report.main([str(result), *options], standalone_mode=False))
    for path in sorted((result / "report").iterdir()):
        print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
