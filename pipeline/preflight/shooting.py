"""Opens the devices, and has every camera take a picture without the flash and one with it."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import numpy as np

from calibration.tunnel import clock_face
from pipeline.preflight.checks import Check
from rig import picture
from rig.cameras.genicam import GenicamCamera
from rig.cameras.settings import CameraSettings
from rig.config import RigConfig
from rig.devices import Pixels
from rig.errors import DeviceError
from rig.events import Alarm, Exposure, RateLimit
from rig.picture import Quality
from rig.sync.driver import SerialSync

_FRAME_WAIT_S = 2.0
_BETWEEN_SHOTS_S = 0.15
_FLASH_GAIN = 8  # grey levels that a working flash adds, at the least
_AMBIENT = 6  # with less than this and no flash, the camera may as well be capped

_PICTURE_FIXES = {
    picture.DARK: "Clean its lens and its flash, and check its aperture",
    picture.BLURRED: "Focus it, and wipe its lens",
    picture.GLARE: "Lower its gain_db, or turn the flash away from wet or shiny surfaces",
    picture.DIRTY: "Clean its lens, and clear its view",
}


class Shoot:
    """After `checks`, `lit` has each working camera's flash picture, and `rates` the devices' limits."""

    def __init__(self, config: RigConfig, baseline: dict[str, Quality]) -> None:
        self.lit: dict[CameraSettings, Pixels] = {}
        self.rates: list[RateLimit] = []
        self._config = config
        self._baseline = baseline

    def checks(self) -> Iterator[Check]:
        with ExitStack() as stack:
            # The controller comes first, because opening its port may put a glitch on the trigger wire.
            sync = None
            try:
                sync = stack.enter_context(self._opened_sync())
                yield Check("controller", "OK", f"{sync.limits.firmware} on {self._config.controller.port}")
                if encoder := self._config.encoder:
                    yield Check("encoder", "OK", f"{encoder.kind} on {encoder.port}")
            except DeviceError as error:
                yield Check("controller", "NO-GO", str(error))
            cameras = []
            for settings in self._config.cameras:
                stack.callback((camera := GenicamCamera(settings)).close)
                check = self._open_camera(camera)
                cameras += [camera] if check.status != "NO-GO" else []
                yield check
                if sync:
                    yield from _alarms(sync)
            if sync and cameras:
                try:
                    yield from self._shoot(sync, cameras)
                except DeviceError as error:
                    yield Check("controller", "NO-GO", str(error))

    def _opened_sync(self) -> closing[SerialSync]:
        sync = SerialSync(self._config)
        sync.open()
        self.rates += sync.rate_limits()
        return closing(sync)

    def _open_camera(self, camera: GenicamCamera) -> Check:
        settings, flash = camera.settings, self._config.flash
        where = f"At clock {clock_face(settings.angle_deg / 30 % 12)}"
        try:
            camera.open()
        except DeviceError as error:
            return Check(settings.name, "NO-GO", f"{where}. {error}")
        report = camera.report
        assert report is not None
        self.rates += camera.rate_limits()
        lit_until_us = flash.delay_us + flash.width_us + max((each.delay_us for each in flash.gardasoft), default=0)
        if settings.exposure_us < lit_until_us and not settings.strobe_line:
            return Check(
                settings.name, "NO-GO", f"It closes before the flash ends. Set exposure_us to {lit_until_us:g}."
            )
        text = f"{where}: {report.vendor} {report.model}, serial {settings.serial}, settings read back"
        if settings.free_running:
            return Check(settings.name, "NOTE", f"{text}. It runs free, so its frames don't follow the wheel.")
        if not (report.has_counter or report.has_latch):
            return Check(settings.name, "NOTE", f"{text}. With no counter or latch, matches at speed may be uncertain.")
        return Check(settings.name, "OK", text)

    def _shoot(self, sync: SerialSync, cameras: list[GenicamCamera]) -> Iterator[Check]:
        shots = []
        for flash in (False, True):
            yield from _alarms(sync, _BETWEEN_SHOTS_S)
            trigger = sync.shoot(flash)
            deadline = time.monotonic() + _FRAME_WAIT_S
            shots.append([_picture(camera, trigger.time_ns - trigger.slack_ns, deadline) for camera in cameras])
        for camera, unlit, lit in zip(cameras, *shots, strict=True):
            yield self._judge(camera.settings, unlit, lit)

    def _judge(self, settings: CameraSettings, unlit: Pixels | str, lit: Pixels | str) -> Check:
        name = settings.name
        if isinstance(unlit, str) or isinstance(lit, str):
            return Check(name, "NO-GO", lit if isinstance(lit, str) else str(unlit))
        ambient, quality = picture.measure(unlit).brightness, picture.measure(lit)
        if quality.brightness - ambient < _FLASH_GAIN:
            if ambient >= _AMBIENT:
                return Check(
                    name, "NO-GO", "It sees the tunnel's lights but no flash. Check the flash's power and cable."
                )
            return Check(name, "NO-GO", "It sees nothing: its lens cap is on, or its flash is dead. Check both.")
        self.lit[settings] = lit
        usual = self._baseline.get(settings.serial)
        text = f"brightness {quality.brightness:.0f}, sharpness {quality.sharpness}"
        text += f"; its baseline is {usual.brightness:.0f} and {usual.sharpness}" if usual else "; it has no baseline"
        if flaw := quality.flaw(usual):
            return Check(name, "NO-GO", f"Its picture is poor: {flaw} ({text}). {_PICTURE_FIXES[flaw]}.", True)
        return Check(name, "OK", f"Flash seen: {text}")


def _alarms(sync: SerialSync, duration_s: float = 0) -> Iterator[Check]:
    until = time.monotonic() + duration_s
    while True:
        events = sync.poll(max(until - time.monotonic(), 0))
        yield from (Check(e.device, "NOTE", e.text) for e in events if isinstance(e, Alarm) and e.active)
        if time.monotonic() >= until:
            return


def _picture(camera: GenicamCamera, since_ns: int, deadline: float) -> Pixels | str:
    """The first one exposed since then, or what went wrong."""
    image = np.empty((camera.settings.height, camera.settings.width), np.uint8)
    while event := camera.fetch(image.reshape(-1), max(deadline - time.monotonic(), 0.05)):
        if isinstance(event, Exposure) and event.time_ns + event.slack_ns >= since_ns - 1_000_000:
            return f"It sent a bad frame: {event.fault}. Check its data cable." if event.fault else image
    return (
        f"It took no picture when triggered. Check its trigger wire, and that it is on {camera.settings.trigger_line}."
    )
