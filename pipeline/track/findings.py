"""Says what the fit found, in the crew's words."""

from itertools import pairwise

from pipeline.track.records import Finding, MarkerFit
from pipeline.track.slips import Slip
from pipeline.track.survey import Survey

_WORTH_SAYING_M = 0.02
_ODD_SCALE, _ODD_RINGS = 0.03, 0.003
_ODD_MARKER_M = 0.25

_ADD_MARKER = "A marker soon after would settle it."


def of_slip(slip: Slip, outcome: tuple[float, bool], survey: Survey) -> Finding | None:
    """`outcome` is what the markers put on at a break, and whether they leave it in no doubt."""
    more_m, settled = outcome
    start_m, end_m = (round(float(survey.places_m[number]), 3) for number in (slip.first - 1, slip.last))
    where, moved_m = f"from {survey.write(start_m)} to {survey.write(end_m)}", round(slip.added_m + more_m, 3)
    counted = f"the wheel counted {slip.wheel_m:.2f} m of {slip.wheel_m + moved_m:.2f} m"
    ends = min(start_m, end_m), max(start_m, end_m)
    if slip.gap and abs(moved_m) < _WORTH_SAYING_M:
        text = f"The frames {where} should overlap and don't, so the wheel may have missed some distance. {_ADD_MARKER}"
        return None if settled else Finding("unsure", text, *ends)
    if slip.gap:
        doubt = "It could be out by whole rings." if slip.gap.ring_m else "The amount is uncertain."
        timed = slip.gap.timed and abs(more_m) < _ODD_MARKER_M
        sure = "the joints and the clock" if timed else "the joints and markers" if slip.gap.ring_m else "the markers"
        verdict = f"It is corrected from {sure}." if settled else f"{doubt} {_ADD_MARKER}"
        # With no counts there are no triggers, so a dead encoder shows as a single long step.
        if slip.first == slip.last and moved_m > slip.wheel_m:
            text = f"The encoder gave no counts {where}: {counted}, and the rest has no frames. {verdict}"
            return Finding("dead_encoder", text, *ends, moved_m)
        return Finding("slip", f"Slip {where}: {counted}. {verdict}", *ends, moved_m)
    if abs(slip.seen_m) < _WORTH_SAYING_M:
        return None
    if not slip.added_m:
        text = f"The {slip.witness} {where} differ from the wheel by {slip.seen_m:+.2f} m, but nothing confirms that."
        return Finding("unsure", f"{text} The wheel is kept.", *ends)
    text = f"{where}: {counted}. It is corrected from the {slip.witness}."
    if slip.silent:
        return Finding("dead_encoder", f"The encoder gave no counts {text}", *ends, moved_m)
    return Finding("slip", f"Slip {text}", *ends, moved_m)


def of_break(first: int, survey: Survey) -> Finding:
    """The run was continued after a restart, from that trigger."""
    end_m, start_m = (round(float(survey.places_m[number]), 3) for number in (first - 1, first))
    text = f"The run broke off at {survey.write(end_m)}, and was continued at {survey.write(start_m)}."
    return Finding("break", text, min(end_m, start_m), max(end_m, start_m))


def of_markers(fits: list[MarkerFit]) -> list[Finding]:
    """The first is the start."""
    findings = []
    for index, fit in enumerate(fits):
        at_m, off_m = fit.chainage_m, abs(fit.by_others_m or 0)
        if not (fit.used or index):
            text = f"The start, {fit.chainage}, is {off_m:.2f} m from where the markers put it, so they are followed."
        elif not fit.used:
            check = "it" if any(other.used for other in fits[1:]) else "it, the start and the direction"
            text = (
                f"The marker {fit.name} is {off_m:.2f} m from where the rest put it, so it isn't used. Check {check}."
            )
        elif index and abs(fit.residual_m) > _ODD_MARKER_M:
            text = f"The marker {fit.name} is still {abs(fit.residual_m):.2f} m out. Was it typed at speed?"
        else:
            continue
        findings.append(Finding("marker", text, at_m, at_m))
    unused = [fit for fit in fits[1:] if not fit.used]
    if any(abs(one.residual_m - other.residual_m) < 0.1 * abs(one.residual_m) for one, other in pairwise(unused)):
        text = "Some of those markers are out by the same amount. If the line has a chainage equation, give its --line."
        findings.append(Finding("marker", text))
    return findings


def of_lone_marker(scale: float, wheel_error: float) -> list[Finding]:
    """Nothing else checks the one length that set the scale."""
    text = f"One marker alone changes the wheel's distances by {scale:+.1%}. Check it, the start and the wheel."
    return [Finding("scale", text)] if abs(scale) > 3 * wheel_error else []


def of_images(scale: float) -> list[Finding]:
    text = (
        f"The images move {scale:.1%} as far as the wheel says, all along the run. "
        "Check the wheel's diameter and counts, the tunnel's diameter and the lenses."
    )
    return [Finding("scale", text)] if abs(scale - 1) > _ODD_SCALE else []


def of_ring_pitch(
    measured_m: float | None, given_m: float | None, nominal_m: float, has_markers: bool
) -> list[Finding]:
    if given_m and not measured_m:
        return [Finding("scale", "Too few even rings were seen to measure the run by their pitch, so it isn't used.")]
    if given_m and measured_m and not is_ruler(measured_m, given_m):
        text = f"The rings measure {measured_m:.3f} m, too far from the pitch of {given_m:g} m, so that isn't used."
        return [Finding("scale", text)]
    if given_m or has_markers or not measured_m or not _ODD_RINGS < abs(measured_m / nominal_m - 1) < _ODD_SCALE:
        return []
    text = (
        f"By the wheel the rings are {measured_m:.4f} m wide, and not {nominal_m:g} m: "
        f"{abs(measured_m / nominal_m - 1) * 1000:.1f} m in a kilometre. If they were built to that, give "
        f"`relocate --ring-pitch {nominal_m:g}`. Markers would settle it."
    )
    return [Finding("scale", text)]


def is_ruler(measured_m: float, given_m: float) -> bool:
    return abs(measured_m / given_m - 1) < 2 * _ODD_SCALE
