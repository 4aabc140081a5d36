from types import SimpleNamespace

from calibration.chainage import Chainage, Equation, Notation
from pipeline.cli.markers import Keyboard
from pipeline.tally import Tally
from pipeline.track.markers import Markers
from rig.config import load_config
from rig.events import Trigger
from rig.run.ledger import Triggers
from rig.run.manifest import Manifest


def test_an_ambiguous_marker_names_the_choices_and_keeps_its_place_for_the_next_try():
    manifest = Manifest(load_config(None), "vehicle", Chainage(1215, Notation(equations=(Equation(1210, 1200),))))
    sent = []
    job = SimpleNamespace(tally=Tally(manifest), supervisor=SimpleNamespace(send=sent.append))
    keyboard = Keyboard(job)
    keyboard.take("K1+205")
    job.tally.count = 5000
    keyboard.take("K1+205 ahead")
    keyboard.take("ring 12")
    refused, taken, ring = (notice.text for notice in job.tally.notices)
    assert "'K1+205.000 back'" in refused
    assert taken.endswith("is at K1+205.000 ahead by the wheel: +0.00 m.")
    assert ring.startswith("Ring at K1+208.142 ahead")
    markers = Markers(manifest, Triggers([Trigger(0, 0, 0)]), sent, [])
    assert ([each.chainage_m for each in markers.surveyed], markers.rings[0][0], markers.findings) == ([1215], 12, [])
