"""A rubric's own examples and canaries, as cases whose right answer is known."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from .canaries import sample_case
from .case import Case
from .rubric import Metric, Rubric


class Sample(NamedTuple):
    kind: Literal["example", "canary"]
    metric: Metric
    """For an example, the metric without it, so that it is left out of its own prompt."""
    rule: str
    case: Case
    should_fire: bool


def samples_of(rubric: Rubric) -> Iterator[Sample]:
    for metric in rubric.metrics:
        for rule in metric.rules:
            for example in rule.examples:
                case = sample_case(rule, example.fields)
                yield Sample(
                    "example", _without(metric, case), rule.key, case, example.status == "FAIL"
                )
            for fields in rule.canaries:
                yield Sample("canary", metric, rule.key, sample_case(rule, fields), True)


def _without(metric: Metric, case: Case) -> Metric:
    data = metric.model_dump(by_alias=True, exclude_defaults=True)
    for rule, stated in zip(metric.rules, data["rules"], strict=True):
        stated["examples"] = [e.model_dump() for e in rule.examples if e.fields != case.fields]
    return Metric.model_validate(data)
