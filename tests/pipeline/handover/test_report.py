import csv
import io
import re
import shutil
import subprocess
from contextlib import closing

import ezdxf
import numpy as np
import openpyxl
import pytest
import typst
from msgspec.structs import replace
from PIL import Image

from calibration.errors import InputError
from calibration.grades import Grades
from pipeline.coverage.shares import percent
from pipeline.handover import document
from pipeline.handover.dossier import Dossier
from pipeline.handover.map_sheets import Atlas
from pipeline.register.result import Result
from pipeline.track.records import Finding, Track, TrackReport
from pipeline.track.survey import Survey
from rig.events import Marker
from rig.run.writer import LogWriter
from tests.command import here, refusal, tunnelrig
from tests.large_result import START_M, made_up_defect, made_up_manifest, made_up_result

CAMERA = "=左侧 <b>&"
NOTES = [
    '=HYPERLINK("other.xlsx","x")',
    "管片裂缝\uff0c渗水 Трещина",
    '#panic("x") *bold* $x$ @ref <r>',
    "<r>rich</r>",
    "90%%d ^J \\U+00B0 {\\C1;red}",
    "3/4",
    'two\nlines; "quoted", too',
]
FILES = [
    "SHA256SUMS",
    "coverage.json",
    "map.dxf",
    "register-semicolon.csv",
    "register.csv",
    "register.xlsx",
    "report.pdf",
]


def make(folder, *options):
    return here("report", folder, *options)


def pages(folder):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext isn't installed")
    text = subprocess.run(["pdftotext", "-layout", folder / "report.pdf", "-"], capture_output=True, check=True).stdout
    return [" ".join(page.split()) for page in text.decode().split("\f")[:-1]]


def small(folder, widths_mm=(1.5, 0.3, 0.1), manifest=None, **options):
    manifest = manifest or made_up_manifest()
    lines = [[(START_M + 1 + at / 10, 0.2), (START_M + 1.05 + at / 10, 0.3)] for at in range(len(widths_mm))]
    defects = [made_up_defect(manifest, f"C{at}", line, width_mm=widths_mm[at]) for at, line in enumerate(lines)]
    return made_up_result(folder, manifest, np.arange(6) * 0.75, defects, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Seven severe cracks with notes, a fine one, a seepage and a rejected crack, made by the command itself."""
    root = tmp_path_factory.mktemp("report")
    manifest = made_up_manifest((512, 272), camera=[{"name": CAMERA}, {}])
    cracks = [np.add([(0, 0), (0.3, 0.4)], (START_M + at, -1)) for at in range(9)]
    defects = [
        made_up_defect(manifest, f"C{at}", cracks[at], "crack", 1.25, review_note=note) for at, note in enumerate(NOTES)
    ]
    defects.append(made_up_defect(manifest, "C7", cracks[7], "crack", 0.15, review="confirmed"))
    defects.append(made_up_defect(manifest, "C8", cracks[8], "crack", 2.5, review="rejected"))
    box = np.add([(0, 0), (0.2, 0), (0.2, 0.2), (0, 0.2), (0, 0)], (START_M + 9, 1))
    defects.append(made_up_defect(manifest, "A9", box, "seepage"))
    result = made_up_result(root, manifest, np.arange(20) * 0.75, defects, {(0, 16): "lost", (0, 17): "lost"})
    with closing(LogWriter(root / "run")) as log:
        for text, at_m in (("", 3), ("=联络通道", 3), ("", 5)):
            log.write(Marker(text, manifest.config.wheel.counts(at_m), at_m))
    assert "9 defects, 7 of them severe" in tunnelrig("report", result).stdout
    return result / "report"


def test_the_workbook_has_a_picture_in_each_row_and_sets_rejected_ones_apart(folder):
    book = openpyxl.load_workbook(folder / "register.xlsx")
    assert [cell.value for cell in book["Register"]["A"][1:]] == [*(f"C{at}" for at in range(8)), "A9"]
    assert [cell.value for cell in book["Rejected"]["A"][1:]] == ["C8"]
    pictures = book["Register"]._images
    assert [(each.anchor._from.row, each.anchor.to.row) for each in pictures] == [(at, at) for at in range(1, 10)]
    assert np.array(Image.open(io.BytesIO(pictures[0]._data())))[80:120, 140:180].mean() > 100
    assert ("Crack, grade 5", "2 mm or more", 0, 0, 0) in list(book["Summary"].values)


def test_a_press_and_what_was_typed_after_it_are_one_note(folder):
    _, *notes = openpyxl.load_workbook(folder / "register.xlsx")["Crew notes"].values
    assert notes == [("K12+303.000", "=联络通道"), ("K12+305.000", "(marked, with nothing typed)")]


def test_text_stays_text_in_the_workbook(folder):
    book = openpyxl.load_workbook(folder / "register.xlsx")
    columns = {cells[0].value: cells[1:] for cells in book["Register"].columns}
    assert [cell.value for cell in columns["Review note"][:7]] == NOTES
    assert columns["Width (mm)"][0].value == 1.25
    assert (book["Not imaged"]["E2"].value, book["Crew notes"]["B2"].value) == (CAMERA, "=联络通道")
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]


@pytest.mark.parametrize(
    ("name", "separator", "width"), [("register", ",", "1.25"), ("register-semicolon", ";", "1,25")]
)
def test_each_csv_suits_its_excel_and_holds_no_formula(folder, name, separator, width):
    text = (folder / f"{name}.csv").read_bytes().decode()
    assert text.startswith("\ufeffid")
    rows = list(csv.DictReader(io.StringIO(text[1:]), delimiter=separator))
    assert (rows[0]["width_mm"], rows[0]["chainage_start"], rows[8]["review"]) == (width, "K12+300.000", "rejected")
    assert float(rows[0]["round_start_m"].replace(",", ".")) == -1
    assert [row["review_note"] for row in rows[:7]] == [f"'{note}" if note[0] in "=3" else note for note in NOTES]


def test_the_drawing_is_in_metres_and_layered(folder):
    drawing = ezdxf.readfile(folder / "map.dxf")
    assert (drawing.units, drawing.audit().errors) == (ezdxf.units.M, [])
    layers = drawing.modelspace().query("LWPOLYLINE").groupby("layer")
    counts = [len(layers[name]) for name in ("CRACK-GRADE-4", "CRACK-GRADE-1", "SEEPAGE", "REJECTED", "NOT-IMAGED")]
    assert counts == [7, 1, 1, 1, 1]
    assert drawing.layers.get("REJECTED").is_off()
    crack = layers["CRACK-GRADE-4"][0]
    assert crack.get_points("xy") == [(START_M, 1), (START_M + 0.3, 0.6)]
    assert (1000, "length_mm=500") in crack.get_xdata("TUNNELRIG")


def test_text_stays_text_in_the_drawing(folder):
    texts = [each.dxf.text for each in ezdxf.readfile(folder / "map.dxf").modelspace().query("TEXT")]
    spelt_out = ["90%%%%%%d ^ J \\U+005CU+00B0 {\\C1;red}", 'two lines; "quoted", too']
    assert {*NOTES[:4], *spelt_out, "=联络通道", f"{CAMERA}: camera disconnected"} <= set(texts)


def test_the_pdf_has_a_summary_coverage_a_map_and_a_page_for_each_severe_defect(folder):
    summary, coverage, *sheets = pages(folder)[:-7]
    assert re.search(r"9 7 9\d\.\d\d% 1 defects severe", summary)
    assert "not counted here: 1" in summary
    assert "synthetic" in summary
    assert "missed: camera disconnected" in coverage
    assert all(sheet.startswith("Map sheet") for sheet in sheets)
    assert "A9" in " ".join(sheets)
    assert "C8" not in " ".join(sheets)
    assert [page.split()[0] for page in pages(folder)[-7:]] == [f"C{at}" for at in range(7)]


def test_text_stays_text_in_the_pdf(folder):
    if not any("CJK" in name for name in typst.Fonts().families()):
        pytest.skip("fonts-noto-cjk isn't installed")
    for page, note in zip(pages(folder)[-7:], NOTES, strict=True):
        assert all(word in page for word in note.split())
    assert "=联络通道" in pages(folder)[1].replace(" ", "")


def test_a_letter_with_no_font_is_warned_of():
    only_built_in = typst.Fonts(include_system_fonts=False)
    assert document._lacking_fonts("Größe, Трещина", only_built_in) == []
    assert "fonts-noto-cjk" in document._lacking_fonts("裂缝", only_built_in)[0]


def test_checksums_show_a_partial_or_changed_copy(folder, tmp_path):
    assert sorted(path.name for path in folder.iterdir()) == FILES
    copy = shutil.copytree(folder, tmp_path / "copy")
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=copy, check=True)
    assert tunnelrig("report", "--check", folder.parent).stdout.count("whole") == 6
    (copy / "map.dxf").unlink()
    (copy / "report.pdf").write_bytes((folder / "report.pdf").read_bytes()[:-1])
    said = tunnelrig("report", "--check", copy, status=1).stdout
    assert {"map.dxf: missing", "report.pdf: changed", "register.csv: whole"} <= set(said.splitlines())
    assert "no SHA256SUMS" in refusal("report", "--check", tmp_path)
    (tmp_path / "SHA256SUMS").write_text((copy / "SHA256SUMS").read_text().replace("  ", "  copy/"))
    assert "is damaged" in refusal("report", "--check", tmp_path)


def test_more_rows_than_a_spreadsheet_holds_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.handover.sheets.MAX_ROWS", 3)
    with pytest.raises(InputError, match="Register has more than 3 rows"):
        make(small(tmp_path))


def test_pictures_that_are_left_out_are_the_mildest_and_the_files_say_so(tmp_path):
    make(result := small(tmp_path, (0.1, 1.5, 0.3)), "--pictures", 2)
    book = openpyxl.load_workbook(result / "report/register.xlsx")
    assert [cell.value for cell in book["Register"]["B"][1:]] == ["left out: see Summary", None, None]
    for text in (str(list(book["Summary"].values)), pages(result / "report")[0]):
        assert "Pictures were made of only the worst 2 of 3 defects" in text


def test_a_moved_run_is_found_and_lost_frames_give_no_picture(tmp_path):
    result = small(tmp_path)
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    with pytest.raises(InputError):
        make(result)
    for path in moved.glob("cam*/*.mcap"):
        path.unlink()
    assert "can't be read: 4." in make(result, "--run", moved)


def test_an_unfinished_or_empty_result_is_reported_as_it_is(tmp_path):
    make(result := made_up_result(tmp_path, made_up_manifest(), [], finished=False))
    assert "The analysis has not finished" in pages(result / "report")[0]


def test_doubts_about_chainage_reach_the_summary(tmp_path):
    with closing(Result.open(result := small(tmp_path))) as stored:
        track = TrackReport(worst_error_m=0.35, findings=[Finding("slip", f"Slip {at}.") for at in range(6)])
        stored.summarise(replace(stored.summary(), track=track))
    make(result)
    assert all(words in pages(result / "report")[0] for words in ("within 0.35 m", "Slip 3.", "2 more findings"))


def test_the_maps_number_the_rings(tmp_path, monkeypatch):
    track = Track(joints_m=[START_M + 1.2 * at for at in range(4)], rings=[41, None, 43])
    monkeypatch.setattr(Result, "survey", lambda stored: Survey(stored.corrections().manifest, track))
    make(result := small(tmp_path))
    assert re.findall(r"R\d+", pages(result / "report")[2]) == ["R41", "R43"]
    rings = ezdxf.readfile(result / "report/map.dxf").modelspace().query("*[layer=='RINGS']")
    assert [each.dxf.text for each in rings.query("TEXT")] == ["R41", "R43"]
    assert len(rings.query("LWPOLYLINE")) == 4


def test_the_summary_keeps_to_one_page_and_each_grade_to_its_own_layer(tmp_path):
    names = ("B+", "B-", *(f"等级/{at}" for at in range(38)))
    grades = Grades("A long source " * 40, tuple(at / 10 for at in range(1, 40)), names, names[10])
    make(result := small(tmp_path, (0.05, 0.15), replace(made_up_manifest(), grades=grades)))
    assert pages(result / "report")[1].startswith("Coverage")
    lines = ezdxf.readfile(result / "report/map.dxf").modelspace().query("LWPOLYLINE[layer ? 'CRACK.*']")
    assert len({line.dxf.layer for line in lines}) == 2


def test_a_failure_keeps_the_last_report_and_the_engineers_own_files(tmp_path, monkeypatch):
    make(result := small(tmp_path))
    (result / "report/mine.txt").write_text("mine")
    make(result)
    before = {path.name: path.read_bytes() for path in (result / "report").iterdir()}
    monkeypatch.setattr(document, "_TEMPLATE", tmp_path / "gone.typ")
    with pytest.raises(FileNotFoundError):
        make(result)
    assert {path.name: path.read_bytes() for path in (result / "report").iterdir()} == before
    assert before["mine.txt"] == b"mine"


def test_a_very_long_stretch_gets_a_smaller_scale(tmp_path):
    with closing(Result.open(made_up_result(tmp_path, made_up_manifest(), [0, 900_000]))) as stored:
        assert Atlas(Dossier(stored)).scale == 2000


def test_the_last_map_sheet_is_never_a_sliver(tmp_path):
    with closing(Result.open(made_up_result(tmp_path, made_up_manifest(), [0, 25.5]))) as stored:
        first, second = Atlas(Dossier(stored)).sheets()
    assert second.strips[0].width_mm == pytest.approx(first.strips[0].width_mm, abs=1)


def test_a_small_hole_is_never_rounded_away():
    assert [percent(share) for share in (1, 0.999999, 0.000001, 0)] == ["100%", "99.99%", "0.01%", "0%"]
