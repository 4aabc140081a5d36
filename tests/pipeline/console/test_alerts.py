from pipeline.console.alerts import Alerts
from pipeline.console.finds import FOLLOWED
from pipeline.register.records import Entry, Revised
from pipeline.tally import Tally
from pipeline.track.survey import Survey
from rig.events import Alarm
from tests.large_result import made_up_defect, made_up_manifest

MANIFEST = made_up_manifest()


def crack(name, start_m, end_m, width_mm):
    return made_up_defect(MANIFEST, name, [(start_m, 2.0), (end_m, 2.2)], width_mm=width_mm)


def revised(defects, retired):
    return Revised([Entry.of(defect, True) for defect in defects], retired, len(defects))


def test_a_severe_crack_gives_one_alert_however_it_grows_and_is_renamed():
    tally = Tally(MANIFEST)
    alerts = Alerts(tally, Survey(MANIFEST))
    tally.see(revised([crack("C5", 12303, 12303.4, 1.3), crack("C6", 12303, 12303.4, 0.4)], []))
    tally.see(revised([crack("C5", 12303, 12303.9, 1.4)], []))
    tally.see(revised([crack("C4", 12302.5, 12304, 1.5)], ["C5"]))
    (alert,) = alerts.current()
    assert alert.text == "Severe crack, grade 4: 1.5 mm wide, at K12+302.500, ring 3, clock 1:29."
    assert (alert.find.row.id, alert.find.along_m) == ("C4", 12303.25)
    tally.see(revised([crack("C9", 12309, 12309.4, 2.5)], []))
    assert len(alerts.current()) == 2


def test_an_alarm_that_comes_back_needs_acknowledging_again():
    tally = Tally(MANIFEST)
    alerts = Alerts(tally, Survey(MANIFEST))
    tally.see(Alarm("overspeed", "vehicle", "Slow down", 1))
    seen = [alert.number for alert in alerts.current()]
    alerts.acknowledge(seen)
    assert [alert.acknowledged for alert in alerts.current()] == [True]
    tally.see(Alarm("overspeed", "vehicle", "Slow down", 2, active=False))
    assert [alert.active for alert in alerts.current()] == [False]
    tally.see(Alarm("overspeed", "vehicle", "Slow down", 3))
    alerts.acknowledge(seen)
    assert [(alert.active, alert.acknowledged) for alert in alerts.current()] == [(True, False)]


def test_thousands_of_severe_cracks_are_each_announced_once_and_hide_no_fault():
    tally, count = Tally(MANIFEST), 3 * FOLLOWED
    alerts = Alerts(tally, Survey(MANIFEST))
    tally.see(Alarm("overspeed", "vehicle", "Slow down", 1))
    cracks = [crack(f"C{number}", 12303 + number, 12303.4 + number, 1.3) for number in range(count)]
    for first in (*range(0, count, 100), 0):
        tally.see(revised(cracks[first : first + 100], []))
    assert [notice.device for notice in tally.notices] == ["vehicle", *(each.row.id for each in cracks)]
    assert [alert.device for alert in alerts.current()[:2]] == ["vehicle", cracks[-1].row.id]
    assert len(tally.finds.severe) == FOLLOWED
