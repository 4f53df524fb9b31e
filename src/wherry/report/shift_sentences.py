"""Shifted columns and drift in words."""

from collections.abc import Sequence

from wherry.assess.column_shift import ColumnShift, ShiftKind
from wherry.assess.drift_cause import Cause, cause_of, suspects
from wherry.core.errors import listed
from wherry.core.findings import Finding

NOT_CHECKED = (
    "Drift was not checked, since the model knows too little of its target. "
    "The check needs a model that label made, with a target of at least 30 samples."
)
_DESCRIBED_COLUMNS = 3
_SLIGHT_RELIANCE = 0.01
_HEAVY_RELIANCE = 0.05

_CHANGES: dict[ShiftKind, str] = {
    "gaps": "is empty in {share:.0%} of the rows, against {usual_share:.0%}",
    "stuck": "is stuck at {value}",
    "scale": "is scaled by about {factor}",
    "offset": "is offset by about {offset}",
    "scale-and-offset": "has about {factor} times the spread, and a mean of {mean} against {usual_mean}",
    "distribution": "is distributed differently, with a mean of {mean} against {usual_mean}",
    "recoded": "seems recoded: {share:.0%} of its values are unseen{such_as}, and it has lost {gone}",
    "unseen-values": "has unseen or rare values{such_as} in {share:.0%} of the rows, against {usual_share:.0%}",
    "shares": "is {value} in {share:.0%} of the rows, against {usual_share:.0%}",
}
_OVERALL = {
    "outside-range": "Of the samples, {share:.0%} lie outside the target's usual range.",
    "mean-moved": "The features have moved by {deviations:.1f} standard deviations on average.",
}
_ADVICE: dict[Cause | None, str] = {
    "feed": (
        "That looks like a broken feed, and not a new population. "
        "Check the feed of {suspects}, and do not refit on these samples until the change is explained."
    ),
    "feed-and-population": (
        "First check the feed of {suspects}, which may be broken. "
        "If it is sound, this is a new population: run label again with these samples as the target."
    ),
    "population": "That looks like a new population. Run label again with these samples as the target.",
    None: "Check that they are made as the target's were. If so, run label again with them as the target.",
}


def number(value: float) -> str:
    """Three significant digits, or a whole number with its thousands marked."""
    if 100 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def change_phrase(shift: ColumnShift) -> str:
    """What follows the column's name, such as: is stuck at 0."""
    figures: dict[str, object] = {}
    for name, value in shift.details.items():
        if isinstance(value, list):
            figures[name] = listed(value)
        elif isinstance(value, str):
            figures[name] = repr(value)
        elif name in ("factor", "offset"):  # Estimates, of which a third digit would be noise.
            figures[name] = number(float(f"{value:.2g}"))
        else:
            if name.endswith("share"):
                figures[name] = value
            else:
                figures[name] = number(value)
    such_as = ""
    if figures.get("values"):
        such_as = f" (such as {figures['values']})"
    return _CHANGES[shift.kind].format(such_as=such_as, **figures)


def reliance_word(reliance: float) -> str:
    if reliance < _SLIGHT_RELIANCE:
        return "little"
    if reliance < _HEAVY_RELIANCE:
        return "somewhat"
    return "heavily"


def column_sentence(shift: ColumnShift) -> str:
    sentence = f"{shift.column!r} {change_phrase(shift)}"
    if shift.rows:
        sentence += f", within rows {shift.rows[0]:,} to {shift.rows[1]:,}"
    if shift.reliance is not None:
        sentence += f"; the model leans on it {reliance_word(shift.reliance)}"
    return f"{sentence}."


def overall_sentence(finding: Finding) -> str:
    return _OVERALL[finding.kind].format(**finding.details)


def drift_message(name: str, shifts: Sequence[ColumnShift], n_columns: int, overall: Finding | None) -> str:
    if not shifts and overall is None:
        return f"No drift was found in {name}."
    sentences = [f"The samples of {name} no longer look like the target that the model was adapted to."]
    sentences += map(column_sentence, shifts[:_DESCRIBED_COLUMNS])
    if len(shifts) > _DESCRIBED_COLUMNS:
        sentences.append(f"Also shifted: {listed(shift.column for shift in shifts[_DESCRIBED_COLUMNS:])}.")
    if overall and not shifts:
        sentences.append(overall_sentence(overall))
    advice = _ADVICE[cause_of(shifts, n_columns) if shifts else None]
    sentences.append(advice.format(suspects=listed(shift.column for shift in suspects(shifts, n_columns))))
    return " ".join(sentences)
