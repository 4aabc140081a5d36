import pytest

from calibration.errors import InputError
from calibration.grades import load_grades

PROFILE = 'source = "Owner\'s manual"\nbreaks_mm = [0.3, 1]\nnames = [1, "II", "III"]\nsevere_from = "II"\n'


def profile(tmp_path, text):
    (tmp_path / "grades.toml").write_text(text)
    return load_grades(tmp_path / "grades.toml")


def test_a_width_at_a_break_takes_the_grade_above(tmp_path):
    grades = profile(tmp_path, PROFILE)
    assert [grades.of(mm) for mm in (0.29, 0.3, 1, 9)] == ["1", "II", "III", "III"]
    assert [grades.is_severe(grade) for grade in (None, "1", "II", "III")] == [False, False, True, True]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.3, 1", "1, 0.3", "must increase"),
        ("0.3, 1", "0,3, 1", "breaks_mm #1"),
        ("0.3, 1", "0.3", "need 2 names"),
        ('"III"', '"II"', "a name of its own"),
        ('from = "II"', 'from = "IV"', "none of 1, II, III"),
        ("source", "#", "missing key `source`"),
    ],
)
def test_a_profile_that_cannot_grade_is_refused_with_the_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        profile(tmp_path, PROFILE.replace(old, new))
