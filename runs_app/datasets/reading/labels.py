"""People's verdicts on a case, and the violations that they marked."""

import re
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.case import squash
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.values import as_text, structure

from .records import as_name

# Not true, yes or 1: under `labels.toxicity`, those could mean either verdict.
_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "통과", "합격"), "PASS"),
    **dict.fromkeys(("fail", "failed", "실패", "불합격"), "FAIL"),
}


class NoMetric(InputError):
    """The upload page asks for the metric instead of showing this."""


def read_labels(value: Any) -> list[tuple[Any, Any]]:
    """Pairs of metric and label, from an object or a cell such as `accuracy=PASS, tone=FAIL`."""
    value = structure(value)
    if isinstance(value, dict):
        return list(value.items())
    text = "" if value == [] else as_text(value)
    if squash(text) in _VERDICTS:
        message = _(
            "The label “%(label)s” does not say which metric it is for. Name its column "
            "labels.METRIC, or choose it (--column labels.METRIC=NAME on the command line)."
        )
        raise NoMetric(message % {"label": text[:80]})
    pairs = [re.split("[=:]", piece) for piece in re.split("[,;\n]", text) if piece.strip()]
    if (isinstance(value, list | int) and text) or any(len(pair) != 2 for pair in pairs):
        message = _(
            "The labels “%(labels)s” do not say PASS or FAIL. Write one of those two words in each "
            "cell, or name the metrics too, as in accuracy=PASS, tone=FAIL."
        )
        raise InputError(message % {"labels": text[:80]})
    return [(metric, label) for metric, label in pairs]


def checked_labels(pairs: list[tuple[Any, Any]]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, value in pairs:
        metric, word = as_name(name), as_text(value).strip()
        if not word:
            continue
        verdict = _VERDICTS.get(squash(word))
        if not metric or not verdict:
            message = _("The label for “%(metric)s” is “%(label)s”. It must be PASS or FAIL.")
            raise InputError(message % {"metric": metric, "label": word[:80]})
        if labels.setdefault(metric, verdict) != verdict:
            message = _("The label for “%(metric)s” is given as both PASS and FAIL.")
            raise InputError(message % {"metric": metric})
    return dict(sorted(labels.items()))


def read_spans(value: Any, output: str) -> list[tuple[str, int, int]]:
    value = structure(value)
    if not isinstance(value, list):
        value = [value] if as_text(value).strip() else []
    return [_span(item, output) for item in value]


def _span(item: Any, output: str) -> tuple[str, int, int]:
    if isinstance(item, list | tuple):
        item = dict(zip(("metric", "start", "end"), item, strict=False))
    match item:
        case {"metric": str(metric), "start": int(start), "end": int(end)} if metric.strip():
            start, end = int(start), int(end)
        case _:
            raise InputError(_("Each span needs a metric, and whole numbers for start and end."))
    place = {"start": start, "end": end, "length": len(output)}
    if not 0 <= start < end <= len(output):
        message = _("The span %(start)s–%(end)s is not within the output's %(length)s characters.")
        raise InputError(message % place)
    if item.get("text") and as_text(item["text"]).strip() != output[start:end].strip():
        message = _(
            "The text of the span %(start)s–%(end)s is not what the output has there. "
            "Offsets count code points from 0."
        )
        raise InputError(message % place)
    return as_name(metric), start, end
