import msgspec

from pipeline.console.desk import Desk, Ruling
from tests.painted import painted_result


def test_each_ruling_can_be_undone_and_raises_the_revision_by_one(tmp_path):
    desk = Desk(painted_result(tmp_path, lines=[[(100.0, -0.6), (100.6, 0.1)]]).folder)
    register = desk.register()
    row = dict(zip(register.columns, register.rows[0], strict=True))
    place = row["id"], row["chainage_start_m"], row["round_start_m"]
    desk.rule(Ruling(*place, gauged="0,4"))
    befores = [desk.rule(Ruling(*place, {"kind": kind})).before for kind in ("seepage", "spalling")]
    undone = [desk.rule(Ruling(*place, msgspec.structs.asdict(before))).row for before in reversed(befores)]
    assert [(each.kind, each.gauged_mm) for each in undone] == [("seepage", None), ("crack", 0.4)]
    assert desk.revision() == desk.register().revision == register.revision + 5
