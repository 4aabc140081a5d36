"""Ten times the usual length and number of defects takes ten times as long, and hardly any more memory."""

from collections import defaultdict
from itertools import product

import numpy as np
import pytest

from tests.campaigns.endless import CRACKS_A_PERIOD, PERIOD, PITCH_M, endless_run
from tests.campaigns.metering import metered
from tests.command import rows, summary
from tests.large_result import START_M

USUAL = 84 * PERIOD  # triggers: a kilometre
LENGTHS = (PERIOD, USUAL, 10 * USUAL)  # the first shows what starting up costs
COMMANDS = ("replay", "verify", "relocate --start", "relocate --wheel")
NUDGES = (0.01, 0.02, 0.03)  # each differs from the last, so `relocate` has work
# Of memory for each trigger: any worker, and the process that ends the job or relocates.
GROWTH_BYTES = defaultdict(lambda: 300, main=800)


def steps(length):
    """Half-way, the vehicle backs over a tenth of the run."""
    return [*range(length // 2), *range(length * 2 // 5, length)]


def cpu_s(samples):
    return sum(its[-1].cpu_s for its in samples.values())


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The samples, by command and length, and each length's replayed register.

    The machine's speed wanders, so the lengths take turns at each quick command, and its median try is kept.
    """
    tries, registers, folders = defaultdict(list), {}, {}
    for length in LENGTHS:
        folders[length] = folder = tmp_path_factory.mktemp("ten-times")
        run, result = endless_run(folder / "run", steps(length)), folder / "result"
        tries["replay", length].append(metered("replay", run, "--out", result, "--model", "linenet", every_s=0.1)[1])
        registers[length] = rows(result / "register.csv"), summary(result)
    for nudge, (length, folder) in product(NUDGES, folders.items()):
        for command, arguments in {
            "verify": ("verify", folder / "run"),
            "relocate --start": ("relocate", folder / "result", "--start", f"{START_M + nudge} m"),
            "relocate --wheel": ("relocate", folder / "result", "--wheel", 200 + nudge),
        }.items():
            tries[command, length].append(metered(*arguments)[1])
    samples = defaultdict(dict)
    for (command, length), each in tries.items():
        samples[command][length] = sorted(each, key=cpu_s)[len(each) // 2]
    return samples, registers


def test_each_crack_is_found_in_its_place_all_the_way(measured):
    register, account = measured[1][10 * USUAL]
    assert (
        account["frames_analysed"] == account["frames_recorded"] == account["frames_expected"] - account["frames_lost"]
    )
    periods = [(float(row["chainage_start_m"]) - START_M) / (PERIOD * PITCH_M) for row in register]
    counts = np.bincount(np.array(periods).clip(0).astype(int))
    print(len(register), "rows")
    assert len(counts) == 10 * USUAL // PERIOD
    # A lost frame may cut a crack in two, but one that is seen again after backing up is still one row.
    assert CRACKS_A_PERIOD <= np.percentile(counts, 1) <= counts.max() <= np.median(counts) + 2


@pytest.mark.parametrize("command", COMMANDS)
def test_time_grows_in_proportion(measured, command):
    least_s, usual_s, long_s = (cpu_s(measured[0][command][length]) for length in LENGTHS)
    print(f"{command}: {least_s:.1f}, {usual_s:.1f} and {long_s:.1f} s of processor time")
    assert long_s - least_s < 13 * max(usual_s - least_s, 0.3)  # starting up varies by that much


@pytest.mark.parametrize("command", COMMANDS)
def test_memory_hardly_grows(measured, command):
    usual, long = (measured[0][command][length] for length in LENGTHS[1:])
    more, growing = len(steps(LENGTHS[2])) - len(steps(USUAL)), []
    for name in sorted(usual):
        usual_mb, long_mb = usual[name][-1].peak_mb, long[name][-1].peak_mb
        print(f"{command}, {name}: peak {usual_mb:.1f} and {long_mb:.1f} MB")
        growing += [name] * ((long_mb - usual_mb) * 2**20 / more > GROWTH_BYTES[name])
    assert growing == []
