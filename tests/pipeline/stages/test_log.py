from pipeline.graph.plan import Context, Devices, Plan
from pipeline.graph.ring import RingSpec
from pipeline.stages.log import Log
from rig.run.manifest import create_run
from tests.large_result import made_up_manifest


def test_nothing_is_written_until_the_start_so_a_leg_that_fails_to_start_leaves_the_run_whole(tmp_path):
    create_run(run := tmp_path / "run", manifest := made_up_manifest())
    log = Log(Context(Plan(run=str(run), devices=Devices(""), records=True), manifest, RingSpec("", 0, [])))
    assert list(run.rglob("*.mcap")) == []
    log.start()
    log.close()
    assert [path.parent.name for path in run.rglob("*.mcap")] == ["events"]
