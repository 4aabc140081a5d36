"""Feeds mutated input to the parsers that we wrote. Each must give a sound value or its own error, and nothing else."""

import math
import random
import re
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import patch

import msgspec

from calibration.chainage import Equation, Notation, read_chainage, read_number
from calibration.errors import InputError
from calibration.line import load_line
from calibration.odometry import Wheel
from pipeline.calibrating.wheel_distances import from_list
from pipeline.importing.listing import by_trigger, read_listing
from pipeline.track.markers import ring_number
from rig.config import load_config
from rig.errors import DeviceError
from rig.sync import dialogue, protocol
from rig.sync.framing import frame
from rig.sync.gardasoft import set_up_flash
from rig.sync.journal import Journal
from rig.sync.limits import find_limits
from rig.sync.qsb import QsbCounter
from rig.sync.settings import GardasoftSettings

_WORDS = [
    *(*"\0\n\r\t \"'\\,;.+-=[]{}#/!>09eK", "\ufeff", "\u00a0", "\u2212", "\uff19", "\u00b2", "\u0663", "隧", "ß"),
    *("nan", "inf", "1e99", "1e-99", "999999999", "000", "km", "ch", "ft", "STA", "back", "pass 3", "C:", ".."),
]
_KEPT = 300  # inputs to mutate further


def mutated(data, others, dice):
    for _ in range(dice.choice((1, 1, 2, 4))):
        at = dice.randint(0, len(data))
        end, other = at + dice.choice((0, 0, 1, 1, 2, 8)), dice.choice(others)
        put = dice.choices(
            (
                b"",
                dice.choice(_WORDS).encode(),
                bytes([dice.randrange(256)]),
                other[(start := dice.randint(0, len(other))) : start + dice.randint(1, 40)],
                data[at : at + 1] * dice.choice((3, 30, 400, 5000)),
            ),
            (4, 10, 2, 4, 1),
        )[0]
        data = data[:at] + put + data[end:]
    return data


def fuzz(name, rounds, seed, folder):
    """Counts the inputs read and refused. One with a new kind of outcome is kept, to be mutated further."""
    (target, samples), dice = TARGETS[name], random.Random(seed)
    kept, outcomes, counts = [each if isinstance(each, bytes) else each.encode() for each in samples], set(), Counter()
    sound = list(kept)
    for number in range(rounds):
        parent = dice.choice(sound if number % 4 else kept)
        data = kept[number] if number < len(samples) else mutated(parent, kept, dice)
        try:
            outcome, verdict = target(data, folder), "read"
        except (InputError, DeviceError) as error:
            assert number >= len(samples), f"a sound sample was refused: {error}"
            outcome, verdict = re.sub(r"'.*'|`.*`|\d+|/\S+", "", str(error))[-60:], "refused"
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise
        counts[verdict] += 1
        if (verdict, outcome) not in outcomes and len(kept) < _KEPT and len(data) < 2000:
            outcomes.add((verdict, outcome))
            kept.append(data)
            sound += [data] * (verdict == "read")
    return counts


_MESSAGES = (
    protocol.Hello(b"avr".ljust(24, b"\0"), 40_000, 1000, 1000, 5000, 1, 32),
    protocol.Status(7, 300, 2**32 - 1, 5, 0, 0, 0, 0, 0, 32, 1),
    protocol.Report(7, 299, 1193, 2**31),
)
_REFERENCE_RIG = load_config(None)
_LINES = (
    None,
    Notation("plus", "ZDK", (Equation(1210, 1200), Equation(2205, 2200), Equation(3000, 2500, "YDK"))),
    *(Notation(style) for style in ("km", "station", "chains", "yards")),
)


def _serial_stream(data, _):
    whole, decoder = protocol.Decoder().feed(data), protocol.Decoder()
    assert whole == [packet for at in range(0, len(data), 7) for packet in decoder.feed(data[at : at + 7])]
    assert all(packet.message in _MESSAGES for packet in whole), "damage passed for a message"
    assert decoder.feed(protocol.encode(_MESSAGES[2]))[-1].message == _MESSAGES[2], "the next frame was lost"
    if not whole:
        raise DeviceError("no sound frame")
    return len(whole)


def _serial_message(data, _):
    """With a right checksum, as from faulty firmware."""
    if not (packets := protocol.Decoder().feed(frame(data[:249]))):
        raise DeviceError("no known message")
    ((_, message),) = map(msgspec.structs.astuple, packets)
    if isinstance(message, protocol.Hello):
        assert 0 < find_limits(_REFERENCE_RIG, message, 100).max_triggers_per_s < math.inf
    return type(message)


def _answering(data, prompt):
    """A port that gives the next part of `data` after each command."""
    answers, waiting = iter(data.split(b"\x1e")), []
    link = SimpleNamespace(
        open=tuple,
        close=tuple,
        write=lambda _: waiting.append(next(answers, b"") + prompt),
        read=lambda _: waiting.pop() if waiting else b"",
    )
    return patch.object(dialogue, "SerialLink", lambda *_: link)


def _counter_replies(data, _):
    with _answering(data, b"!"):
        reading = QsbCounter("port", Journal(int)).read()
    assert f"{reading.value:08X}".encode() in data
    return reading.restarted


def _flash_replies(data, _):
    with _answering(data, b">"):
        (pulse,) = set_up_flash("flash", GardasoftSettings("port"), 100, journal := Journal(int))
    return pulse.width_us == 100, len(journal.events)


def _chainage(data, _):
    text, styles = data.decode(errors="replace"), []
    assert (ring_number(text) or 0) < 10**7
    with suppress(InputError):
        assert math.isfinite(read_number(text))
    for line in _LINES:
        with suppress(InputError):
            chainage = read_chainage(text, line=line)
            styles.append((chainage.notation.style, chainage.notation.prefix[:1].isascii()))
            again = None
            with suppress(InputError):
                again = read_chainage(chainage.notation.write(chainage.metres), line=line).metres
            assert again is not None and abs(again - chainage.metres) < 0.003, "what is written doesn't read back"
    if not styles:
        read_chainage(text)
    return tuple(styles)


def _saved(data, path):
    path.write_bytes(data)
    return path


def _frames_table(data, folder):
    for name in ("a.png", "b.png"):
        (folder / name).touch()
    listing = read_listing(_saved(data, folder / "frames.csv").parent)
    assert sum(map(len, by_trigger(listing))) == len(listing)
    assert all(abs(item.chainage.metres) < 1e8 and abs(item.offset_mm or 0) <= 1e6 for item in listing)
    return len(listing), listing[0].row.marks


def _wheel_table(data, folder):
    measured = from_list(_saved(data, folder / "wheel.csv"), Wheel()).measured
    assert all(0 < each.true_m < 1e6 and 0 < each.wheel_m < 1e9 for each in measured)
    return len(measured)


def _line_file(data, folder):
    notation = load_line(_saved(data, folder / "line.toml")).notation or Notation()
    assert msgspec.json.decode(msgspec.json.encode(notation), type=Notation) == notation, "a run couldn't store it"
    assert all(notation.write(each.at_m + 1) for each in notation.equations)
    return notation.style, len(notation.equations)


def _rig_file(data, folder):
    config = load_config(_saved(data, folder / "rig.toml"))
    assert len(msgspec.json.decode(msgspec.json.encode(config), type=type(config)).cameras) == len(config.cameras)
    return len(config.cameras)


_MODE, _COUNT = "r 03 00000003 0001F000 !", "r 0E 0000A1B2 0001F001 !"
TARGETS = {
    "serial stream": (_serial_stream, [protocol.encode(_MESSAGES[2]), b"".join(map(protocol.encode, _MESSAGES))]),
    "serial message": (_serial_message, [protocol.Deframer().feed(protocol.encode(each))[0] for each in _MESSAGES]),
    "counter replies": (_counter_replies, ["\x1e".join((_MODE, _COUNT, _MODE))]),
    "flash replies": (_flash_replies, ["PP420\x1e\x1eCH1,MD1,S100.0,0.0,DL20.0us,PU0.100ms,RT0.0us", "V\x1eErr 5"]),
    "chainage": (
        _chainage,
        ["K12+345.678", "ZDK1+205 back", "12k345,6m", "-1.5 km", "12,345.6", "STA 123+45.67", "12m 34ch", "1m 74yd"],
    ),
    "frames.csv": (
        _frames_table,
        [
            'file,camera,chainage,offset_mm\na.png,c1,K1+000.5,0\n"b.png",c2,1001.25,1250.5\n',
            "Line 4\r\n\r\nFile;Camera;Chainage\r\nD:\\night\\A.PNG;left;1000,5\r\n;;\r\nb.png;left;1.001,25\r\n",
        ],
    ),
    "wheel list": (
        _wheel_table,
        ["distance_m,counts,wheel_m\n100.25,159200,\n50,,49.9\n", "distance_m;counts\n9,5;1.200"],
    ),
    "line.toml": (
        _line_file,
        ['prefix = "ZDK"\n[[equation]]\nback = "ZDK1+210"\nahead = "ZDK1+200"\n[[equation]]\nback=2195\nahead=2200'],
    ),
    "rig.toml": (
        _rig_file,
        [
            '[tunnel]\nsection = [[-2, 2], [2, 2], [0, -2]]\n[recording]\ncodec = "raw"\n',
            'calibration = ""\n[all_cameras]\nwidth = 64\n[[camera]]\nlens = ""\nnodes = [["A", 1.5]]\n[[camera]]\n',
        ],
    ),
}
