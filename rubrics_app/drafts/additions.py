"""Adding a reviewed case to a rule of the draft, beside whatever else is being edited."""

from typing import Any

from django.utils.translation import gettext as _

from ..engine.case import Fields
from ..engine.errors import InputError
from ..models import Rubric
from ..versions import Author
from .loading import canary_node, example_node
from .storage import editing
from .tree import Node


def add_example(
    rubric: Rubric, metric_key: str, rule_key: str, example_data: dict[str, Any], author: Author
) -> None:
    """`example_data` holds `status`, `why` and the case's fields, as in a rubric file."""
    _add(rubric, metric_key, rule_key, example_node(example_data), author)


def add_canary(
    rubric: Rubric, metric_key: str, rule_key: str, fields: Fields, author: Author
) -> None:
    _add(rubric, metric_key, rule_key, canary_node(fields), author)


def _add(rubric: Rubric, metric_key: str, rule_key: str, sample: Node, author: Author) -> None:
    with editing(rubric, author) as draft:
        metric = draft.tree.child(metric_key)
        rule = metric.child(rule_key) if metric else None
        if rule is None:
            raise InputError(
                _("The draft no longer has the rule “%(rule)s” in the metric “%(metric)s”.")
                % {"rule": rule_key, "metric": metric_key}
            )
        if not any((each.kind, each.values) == (sample.kind, sample.values) for each in rule.kept):
            rule.children.append(sample)
