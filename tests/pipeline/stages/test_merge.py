from types import SimpleNamespace

from msgspec.structs import replace

from pipeline.register.locating import Locator
from pipeline.stages.merge import Merge
from pipeline.track.settling import merge_by_wheel
from tests.made_up_track import MadeUp
from tests.pipeline.track.test_settling import made_up


def test_a_successor_rebuilds_the_register_in_parts_while_new_frames_come(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.stages.merge.collect_seldom", lambda: None)
    result, _ = made_up(tmp_path, MadeUp(40.1, reversal=[{"at_m": 39, "length_m": 36}]))
    merge_by_wheel(result)
    expected, locator = list(result.defects()), Locator(result.survey())
    stage = Merge(SimpleNamespace(result=result.folder))
    outputs = [*stage.start(), *stage.poll()]
    for observation in list(result.observations())[:-40:-1]:
        outputs += stage.handle(locator.locate(observation))
    assert stage.busy()
    outputs += stage.close()
    for revised in outputs:
        result.publish(revised)
        assert revised.rows == result.row_count()
    rebuilt = list(result.defects())
    assert len(outputs) > 2
    assert [replace(each, row=replace(each.row, ring=None)) for each in rebuilt] == expected
    assert [each.row.ring for each in rebuilt[:3]] == [701, 702, 703]
