"""Raises and clears the alarms that no one device can: speed, dead or blind cameras, a silent encoder, the disk."""

import statistics
import time
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from pipeline.graph.messages import Message, Stop, Written
from pipeline.graph.plan import Context
from pipeline.graph.stage import Stage
from rig import disk, picture
from rig.events import Alarm, Flaw, Loss, Motion, RateLimit, Trigger
from rig.speed import speed_limits

_IN_A_ROW = 3  # one lost or poor frame is marked, and this many raise an alarm
_USUAL_FRAMES = 9
_MOTIONS = 8
_CLEAR_SHARE = 0.95
_HARSHEST_BRAKING = 3  # times the vehicle's stated acceleration
_LAG_S = 1.0
_STALL_S = 3.0
_FINISHING_TRIGGERS = 2  # beyond those in the buffers, when the disk calls for a stop

_PICTURE_ALARMS = {
    picture.DARK: ("image_dark", "Check its flash, and its lens for a cap or dirt."),
    picture.BLURRED: ("image_blurred", "Check its focus, and its lens for water."),
    picture.GLARE: ("image_glare", "Lower its gain or the flash."),
    picture.DIRTY: ("image_obscured", "Clean its lens."),
}


class _Camera(msgspec.Struct):
    lost: int = 0
    flawed: int = 0
    size_bytes: int = 0
    lag_s: float = 0.0
    syncing_s: float = 0.0
    brightnesses: list[float] = []


class _State(msgspec.Struct):
    cameras: list[_Camera]
    rates: list[RateLimit] = []
    motions: list[Motion] = []
    raised: set[tuple[str, str]] = set()
    written_bytes: int = 0
    owed_ns: int | None = None  # the time of the first trigger since a frame was written, or all were lost
    is_stalled: bool = False


class Watch(Stage):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._config = config = context.manifest.config
        self._state = context.restored(_State([_Camera() for _ in config.cameras], list(context.plan.rates)))
        self._limit = speed_limits(config, self._state.rates)[0]

    def handle(self, message: Message) -> Iterator[Message]:
        state = self._state
        match message:
            case RateLimit() if message not in state.rates:
                state.rates.append(message)
                self._limit = speed_limits(self._config, state.rates)[0]
            case Motion():
                state.motions = [*state.motions[1 - _MOTIONS :], message]
                yield from self._check_motion()
            case Trigger() if state.owed_ns is None:
                state.owed_ns = message.time_ns
            case Loss():
                state.cameras[message.camera].lost += 1
                if all(camera.lost for camera in state.cameras):
                    state.owed_ns = None
                yield from self._check_alive(message.camera)
            case Written():
                camera = state.cameras[message.frame.camera]
                camera.lost, camera.size_bytes, camera.syncing_s = 0, message.size_bytes, message.syncing_s
                state.owed_ns = None
                camera.lag_s = (message.time_ns - message.frame.trigger.time_ns) / 1e9
                state.written_bytes += message.size_bytes
                yield from self._check_alive(message.frame.camera)
                yield from self._check_picture(message)
                yield from self._check_disk()

    def state(self) -> _State:
        return self._state

    def _check_motion(self) -> Iterator[Message]:
        motions, m_per_count = self._state.motions, self._config.wheel.m_per_count

        def speed_m_s(first: Motion, last: Motion) -> float:
            return abs(last.count - first.count) * m_per_count / max(last.time_ns - first.time_ns, 1e6) * 1e9

        kmh = speed_m_s(motions[-4:][0], motions[-1]) * 3.6
        allowed = self._limit.kmh * (_CLEAR_SHARE if ("overspeed", "vehicle") in self._state.raised else 1)
        yield from self._set("overspeed", "vehicle", kmh > allowed, f"Slow down: the safe speed is {self._limit}.")
        # Frames that take the buffers' worth of travel to reach the disk are a sign of loss to come.
        buffered_s = self._config.recording.buffer_frames * self._config.trigger.pitch_m / max(kmh / 3.6, 0.01)
        lag_s = statistics.median(camera.lag_s for camera in self._state.cameras)
        text = "Slow down: the disk or the processors can't record this fast."
        is_behind = lag_s > min(_LAG_S, buffered_s) and kmh > 1
        # A disk that has hung gives no frames to be late, and one that only fails to sync gives them on time.
        owed_s = (motions[-1].time_ns - (self._state.owed_ns or motions[-1].time_ns)) / 1e9
        syncing_s = statistics.median(camera.syncing_s for camera in self._state.cameras)
        if is_stalled := owed_s > _STALL_S or (syncing_s > _STALL_S and kmh > 1):
            text = f"Stop: nothing has reached the disk for {_STALL_S:g} s. Check the disk and its cable."
        if is_stalled != self._state.is_stalled and (is_stalled or is_behind):
            self._state.raised.discard(("recording_behind", "disk"))  # so that the other advice is given
        self._state.is_stalled = is_stalled
        yield from self._set("recording_behind", "disk", is_behind or is_stalled, text)
        # With no second encoder, only a halt that no brake could make tells a dead encoder from a standstill.
        if len(motions) == _MOTIONS and motions[-1].check_count is None:
            before, halt = list(pairwise(motions))[:2]
            braking = speed_m_s(*before) / max((halt[1].time_ns - before[0].time_ns) / 1e9, 0.1)
            still = len({motion.count for motion in motions[2:]}) == 1
            if not still or braking > _HARSHEST_BRAKING * self._config.controller.max_acceleration_m_s2:
                text = "The encoder's counts stopped dead at speed. Stop, and check its wheel and cable."
                yield from self._set("encoder_silent", "wheel", still, text)

    def _check_alive(self, index: int) -> Iterator[Message]:
        name = self._config.cameras[index].name
        text = f"{name} gives no frames. Check its power, its data cable and its trigger wire."
        yield from self._set("camera_dead", name, self._state.cameras[index].lost >= _IN_A_ROW, text)

    def _check_picture(self, written: Written) -> Iterator[Message]:
        frame, quality = written.frame, written.quality
        camera, settings = self._state.cameras[frame.camera], self._config.cameras[frame.camera]
        usual = self._context.plan.baseline.get(settings.serial)
        if camera.brightnesses:
            # Linings differ, so brightness is judged against the last few good frames.
            brightness = min(statistics.median(camera.brightnesses), picture.AMPLE)
            plain = picture.Quality(0, None, 0, quality.zones)
            usual = msgspec.structs.replace(usual or plain, brightness=brightness)
        if flaw := quality.flaw(usual):
            yield Flaw(frame.camera, frame.trigger, flaw)
        else:
            camera.brightnesses = [*camera.brightnesses[1 - _USUAL_FRAMES :], quality.brightness]
        camera.flawed = camera.flawed + 1 if flaw else 0
        for each, (kind, fix) in _PICTURE_ALARMS.items():
            if not flaw or (each == flaw and camera.flawed >= _IN_A_ROW):
                yield from self._set(
                    kind, settings.name, bool(flaw), f"{settings.name}'s picture is poor: {each}. {fix}"
                )

    def _check_disk(self) -> Iterator[Message]:
        config, state = self._config, self._state
        trigger_bytes = sum(camera.size_bytes for camera in state.cameras)
        room = disk.room_bytes(self._context.run, config, self._context.plan.earlier_bytes + state.written_bytes)
        if (km := disk.kilometres(room, trigger_bytes, config)) < config.recording.warn_km:
            yield from self._set("disk_low", "disk", True, f"The disk has room for only {km * 1000:.0f} m more.")
        if room < trigger_bytes * (config.recording.buffer_frames + _FINISHING_TRIGGERS):
            for alarm in self._set("disk_full", "disk", True, "The disk is full, so the run has been stopped."):
                yield from (alarm, Stop())

    def _set(self, kind: str, device: str, active: bool, text: str) -> Iterator[Alarm]:
        if active != ((kind, device) in self._state.raised):
            self._state.raised ^= {(kind, device)}
            yield Alarm(kind, device, text, time.monotonic_ns(), active)
