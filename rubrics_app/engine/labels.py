"""Which of people's labels may measure a judge."""

from .case import Case
from .rubric import Example, Metric

EXAMPLE = "SEEN"
"""Stands in for the label of a case that the judge was shown, with its answer, as an example."""


def label_of(metric: Metric, case: Case) -> str:
    for rule in metric.rules:
        if rule.examples and rule.text and any(_shows(e, metric, case) for e in rule.examples):
            return EXAMPLE
    return case.labels.get(metric.key, "")


def _shows(example: Example, metric: Metric, case: Case) -> bool:
    """Whitespace aside, since a form may have trimmed the example or changed its line ends."""
    shown = Case("", example.fields)
    names = (name for name in ("output", *metric.seen_fields) if not shown.is_blank(name))
    return all(shown.text(name).split() == case.text(name).split() for name in names)
