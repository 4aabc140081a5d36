"""map.dxf: the unrolled lining in metres. X is distance along the track, and Y is up to the left of the crown."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path

import msgspec
from ezdxf import colors, filemanagement, units, zoom
from ezdxf.enums import TextEntityAlignment

from pipeline.coverage.proof import Hole
from pipeline.handover.dossier import Dossier, width_mm
from pipeline.mosaic import axes
from pipeline.register.records import Defect

APPLICATION = "TUNNELRIG"

_LAYERS = {
    "OUTLINE": 7,
    "CHAINAGE": 7,
    "CLOCK": 8,
    "RINGS": 8,
    "TITLE": 7,
    "LABELS": 7,
    "REVIEW-NOTES": 7,
    "CREW-NOTES": 4,
    "NOT-IMAGED": 1,
    "POORLY-IMAGED": 30,
    "REJECTED": 8,
}
_MOST_TICKS = 10_000
_LINE_CHARACTERS = 80  # AutoCAD cuts a line of text, or of extended data, at 255 bytes


def write_drawing(path: Path, dossier: Dossier) -> None:
    drawing = _Drawing(dossier)
    drawing.frame()
    for hole in dossier.coverage.holes:
        drawing.hole(hole)
    for defect in dossier.register:
        drawing.defect(defect)
    drawing.document.saveas(path)


class _Drawing:
    def __init__(self, dossier: Dossier) -> None:
        self._dossier = dossier
        self.document = document = filemanagement.new("R2010", units=units.M)
        document.appids.add(APPLICATION)
        document.styles.get("Standard").dxf.font = "arial.ttf"  # the default, txt.shx, has only Latin letters
        for name, colour in _LAYERS.items():
            document.layers.add(name, color=colour)
        for name in ("CLOCK", "RINGS"):
            document.layers.get(name).dxf.lineweight = 9  # the grid is finer than any crack
        document.layers.get("REJECTED").off()
        self._layer_of: dict[str, str] = {}
        for group in dossier.groups.values():
            name = re.sub(r"\W+", "-", group.name).strip("-").upper()[:200]
            while name in document.layers:  # grades such as B+ and B-
                name += "_"
            true_color = colors.rgb2int(colors.RGB.from_hex(group.colour))
            document.layers.add(name, true_color=true_color, lineweight=50 if group.severe else 25)
            self._layer_of[group.name] = name
        self._space = document.modelspace()
        self._text_m = max(dossier.coverage.round_end_m - dossier.coverage.round_start_m, 0.1) / 64

    def frame(self) -> None:
        dossier, size = self._dossier, self._text_m
        survey, shown = dossier.survey, dossier.coverage
        start, end, left, right = shown.start_m, shown.end_m, shown.round_start_m, shown.round_end_m
        self._line(_box(start, end, left, right), "OUTLINE")
        for tick in axes.chainage_ticks(survey, start, end, max(10 * size, (end - start) / _MOST_TICKS)):
            self._line([(tick.at_m, right), (tick.at_m, right + size)], "CHAINAGE")
            self._text(tick.label, tick.at_m, right + 2.5 * size, size, "CHAINAGE", TextEntityAlignment.CENTER)
        for tick in axes.round_ticks(survey, left, right, 3 * size):
            self._line([(start - size, tick.at_m), (end, tick.at_m)], "CLOCK")
            self._text(tick.label, start - 1.5 * size, tick.at_m, size, "CLOCK", TextEntityAlignment.MIDDLE_RIGHT)
        for at_m in axes.joints(survey, start, end):
            self._line([(at_m, left), (at_m, right)], "RINGS")
        for tick in axes.ring_ticks(survey, start, end, 5 * size):
            self._text(tick.label, tick.at_m, left - size / 2, size, "RINGS", TextEntityAlignment.CENTER)
        for index, note in enumerate(dossier.notes):
            below_m = right + (5 + index % 4 * 3) * size
            self._line([(note.at_m, right), (note.at_m, below_m)], "CREW-NOTES")
            self._text(note.text, note.at_m + size / 2, below_m, size, "CREW-NOTES")
        self._text(f"Unrolled lining, {dossier.stretch}", start, left - 7 * size, 2 * size, "TITLE")
        self._text(f"Seen from above, in metres. Run {survey.manifest.id}", start, left - 4.5 * size, size, "TITLE")
        self.document.header["$EXTMIN"] = low = (start - 6 * size, -right - 16 * size, 0)
        self.document.header["$EXTMAX"] = high = (end, -left + 10 * size, 0)
        zoom.window(self._space, low, (min(end, start + 3 * (right - left)), high[1]))

    def hole(self, hole: Hole) -> None:
        layer = "NOT-IMAGED" if hole.state == "missed" else "POORLY-IMAGED"
        outline = _box(hole.start_m, hole.end_m, hole.round_start_m, hole.round_end_m)
        self._line(outline, layer)
        hatch = self._space.add_hatch(dxfattribs={"layer": layer})
        hatch.set_pattern_fill("ANSI31", color=colors.BYLAYER, scale=self._text_m / 3.175)
        hatch.paths.add_polyline_path([(along, -round_m) for along, round_m in outline[:-1]])
        size = self._text_m / 2
        self._text(
            f"{hole.camera}: {hole.cause}".removeprefix(": "), hole.start_m, hole.round_start_m - size / 2, size, layer
        )

    def defect(self, defect: Defect) -> None:
        row, size = defect.row, self._text_m / 4
        rejected = "REJECTED" if row.review == "rejected" else None
        fields = [
            (1000, _plain(f"{name}={value}")[:_LINE_CHARACTERS])
            for name, value in msgspec.structs.asdict(row).items()
            if value is not None
        ]
        for line in defect.lines:
            self._line(line, rejected or self._layer_of[self._dossier.group(row).name], fields)
        along, round_m = max(point for line in defect.lines for point in line)
        width = width_mm(row)
        self._text(
            row.id + (f" {width:.2f} mm" if width else ""), along + size / 2, round_m, size, rejected or "LABELS"
        )
        self._text(row.review_note or "", along + size / 2, round_m + 1.5 * size, size, rejected or "REVIEW-NOTES")

    def _line(
        self, points: Iterable[tuple[float, float]], layer: str, fields: list[tuple[int, str]] | None = None
    ) -> None:
        line = self._space.add_lwpolyline([], dxfattribs={"layer": layer})
        line.lwpoints.set([(along, -round_m, 0, 0, 0) for along, round_m in points])
        if fields:
            line.set_xdata(APPLICATION, fields)

    def _text(
        self,
        text: str,
        along: float,
        round_m: float,
        size: float,
        layer: str,
        align: TextEntityAlignment = TextEntityAlignment.LEFT,
    ) -> None:
        for index, line in enumerate(textwrap.wrap(text, _LINE_CHARACTERS)):
            entity = self._space.add_text(_plain(line), height=size, dxfattribs={"layer": layer})
            entity.set_placement((along, -round_m - 1.5 * size * index), align=align)


def _box(start: float, end: float, left: float, right: float) -> list[tuple[float, float]]:
    return [(start, left), (end, left), (end, right), (start, right), (start, left)]


def _plain(text: str) -> str:
    r"""CAD reads %%d, %<field>%, \U+00B0 and ^J as codes. Each is spelt so that it shows as typed."""
    text = re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text).replace("^", "^ ")
    text = re.sub(r"\\(?=[UM]\+)", r"\\U+005C", text, flags=re.IGNORECASE)
    return re.sub(r"%+(?=<)|%{2,}", lambda found: "%%%" * len(found[0]), text)
