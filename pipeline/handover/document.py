"""report.pdf. The wording and the numbers are made here, and report.typ lays them out."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import typst

from pipeline.coverage.shares import percent
from pipeline.handover.defect_pages import defect_page, where, width
from pipeline.handover.dossier import Dossier
from pipeline.handover.map_sheets import Atlas
from pipeline.handover.paper import HOLE_COLOURS, Paper, Strip
from pipeline.handover.photographs import Photographs

_TEMPLATE = Path(__file__).with_name("report.typ")
_TEXT_MM = 164
_BARS, _BARS_MM = 60, 22
_WORST, _MOST_LISTED = 5, 300


def write_document(path: Path, dossier: Dossier, photographs: Photographs) -> list[str]:
    """Returns a warning if some of the text has no font."""
    with TemporaryDirectory(dir=path.parent) as name:
        folder, atlas = Path(name), Atlas(dossier)
        pages = [defect_page(each, dossier, photographs, atlas.sheet_of(each), folder) for each in dossier.severe]
        content = _summary(dossier, photographs) | _coverage(dossier)
        text = msgspec.json.encode(content | {"scale": atlas.scale, "sheets": atlas.sheets(), "pages": pages})
        (folder / "content.json").write_bytes(text)
        fonts = typst.Fonts()
        template = shutil.copy(_TEMPLATE, folder / _TEMPLATE.name)
        path.write_bytes(typst.Compiler(Path(template), font_paths=fonts).compile(pdf_tags=False))  # type: ignore[arg-type]
    return _lacking_fonts(text.decode(), fonts)


def _lacking_fonts(text: str, fonts: typst.Fonts) -> list[str]:
    """Typst draws a box for a letter that no font has, and only says so when it is asked for PDF/A."""
    letters = " ".join(sorted(each for each in set(text) if each.isalpha()))
    try:
        probe = typst.Compiler(b"#sys.inputs.letters", font_paths=fonts, sys_inputs={"letters": letters})
        probe.compile(pdf_standards="a-2b", timestamp=0)
    except typst.TypstError:
        return [
            "report.pdf shows boxes for letters that no installed font has. "
            "Install fonts-noto-cjk or fonts-noto-core, and make the report again."
        ]
    return []


def _summary(dossier: Dossier, photographs: Photographs) -> dict[str, object]:
    shown, severe = dossier.coverage, {each.row.id for each in dossier.severe}
    worst = [each.row for each in dossier.worst_first[:_WORST]]
    unreviewed = sum(each.row.review is None for each in dossier.defects)
    cautions = dossier.cautions + photographs.caution
    if unreviewed:
        cautions.append(f"{unreviewed:,} of the defects are a model's proposals that no engineer has reviewed.")
    if dossier.rejected:
        cautions.append(f"Rejected in review, and not counted here: {len(dossier.rejected):,}. See register.xlsx.")
    return {
        "stretch": dossier.stretch,
        "run": dossier.survey.manifest.id,
        "synthetic": dossier.survey.manifest.origin == "simulated",
        "flat": bool(dossier.survey.manifest.mm_per_px),
        "facts": dossier.facts(),
        "figures": [
            (f"{len(dossier.defects):,}", "defects", False),
            (f"{len(severe):,}", "severe", bool(severe)),
            (percent(shown.good_share), "of the lining imaged well", False),
            (f"{len(shown.reruns):,}", f"stretch{'es' * (len(shown.reruns) != 1)} to run again", bool(shown.reruns)),
        ],
        "counts": [(group, f"{found:,}", f"{confirmed:,}") for group, found, confirmed in dossier.counts()],
        "bars": _bars(dossier),
        "worst": [
            (
                row.id in severe,
                dossier.group(row),
                row.id,
                row.chainage_start,
                where(row),
                width(row),
                row.review or "none",
            )
            for row in worst
        ],
        "cautions": cautions,
    }


def _bars(dossier: Dossier) -> Strip:
    """How many defects lie along the stretch, with the severe ones at the bottom of each bar."""
    shown = dossier.coverage
    edges = np.linspace(shown.start_m, max(shown.end_m, shown.start_m + 0.01), _BARS + 1)
    every, severe = (
        np.histogram(np.clip([each.row.chainage_start_m for each in defects], *edges[[0, -1]]), edges)[0]
        for defects in (dossier.defects, dossier.severe)
    )
    most, step_m = max(int(every.max()), 1), edges[1] - edges[0]
    paper = Paper((edges[0], -1.1 * most), (edges[-1], 0), (_TEXT_MM / step_m / _BARS, _BARS_MM / 1.1 / most))
    paper.chainages(dossier)
    for counts, colour in ((every, "#adb5bd"), (severe, "#e03131")):
        tops = zip(edges[1:] - step_m / 2, counts.tolist(), strict=True)
        bars = [[(at_m, 0.0), (at_m, -count)] for at_m, count in tops if count]
        paper.lines(bars, colour, 0.8 * _TEXT_MM / _BARS, cap="butt")
    return msgspec.structs.replace(paper.strip(), rounds=[(_BARS_MM / 11, str(most)), (_BARS_MM, "0")])


def _coverage(dossier: Dossier) -> dict[str, object]:
    shown, write = dossier.coverage, dossier.survey.write
    low = np.array([shown.start_m, shown.round_start_m])
    size = np.maximum([shown.end_m, shown.round_end_m] - low, 0.01)
    paper = Paper(low, low + size, [_TEXT_MM, 50] / size)
    paper.chainages(dossier)
    paper.rounds(dossier)
    paper.holes(shown.holes)
    largest = sorted(sorted(shown.holes, key=lambda hole: -hole.area_m2)[:_MOST_LISTED], key=lambda hole: hole.start_m)
    return {
        "shares": [
            (percent(share), f"{label}, {share * shown.area_m2:,.1f} m²", label != "good" and share > 0)
            for share, label in ((shown.good_share, "good"), (shown.poor_share, "poor"), (shown.missed_share, "missed"))
        ],
        "overview": paper.strip(),
        "hole_colours": HOLE_COLOURS,
        "round": f"{shown.round_end_m - shown.round_start_m:.2f} m",
        "remarks": shown.remarks,
        "reruns": [
            (each.chainage_start, each.chainage_end, f"{each.end_m - each.start_m:,.1f}", "\n".join(each.reasons))
            for each in shown.reruns
        ],
        "holes": [
            (write(hole.start_m), write(hole.end_m), f"{hole.area_m2:,.2f}", hole.state, hole.camera, hole.cause)
            for hole in largest
        ],
        "unlisted_holes": len(shown.holes) - len(largest),
        "notes": [(write(note.at_m), note.text) for note in dossier.notes],
    }
