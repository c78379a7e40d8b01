"""Make a rule: a theme becomes a draft rule, with an example and a canary from its cases."""

from typing import Any, NamedTuple

import pydantic
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.text import slugify
from django.utils.translation import gettext as _

from rubrics_app.creating import create_rubric
from rubrics_app.drafts.accepting import drop_untouched
from rubrics_app.drafts.arranging import add_metrics, check_room, unused_key
from rubrics_app.drafts.forms import JUDGE, shown
from rubrics_app.drafts.loading import metric_node, rule_node
from rubrics_app.drafts.publishing import metric_definition
from rubrics_app.drafts.storage import editing, open_draft
from rubrics_app.drafts.tree import Node
from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scopes import scoped
from rubrics_app.models import Rubric
from rubrics_app.versions import Author

from ..datasets.case_labels import CaseLabel, Theme, ThemeRule, cases_in, labels_in
from ..datasets.cases import load_cases
from ..datasets.models import Dataset
from ..models import Run
from ..reviews.examples import as_sample
from ..trust.spans import quote_of
from .themes import lock_labels, rules_made

CANDIDATES = 50


class KnownRule(NamedTuple):
    metric: str
    text: str


def likely_rubric(dataset: Dataset) -> Rubric | None:
    """The one that took the dataset's last theme, or else the last that was run on it."""
    if made := rules_made(dataset).filter(rubric__archived=False).last():
        return made.rubric
    runs = Run.objects.filter(dataset__name=dataset.name, snapshot__rubric__archived=False)
    last = runs.order_by("-pk").values_list("snapshot__rubric", flat=True).first()
    return Rubric.objects.get(pk=last) if last else None


def known_rules(rubric: Rubric) -> dict[str, KnownRule]:
    """The draft's rules in words, by node. Given one of them, `make_rule` adds no other."""
    return {
        rule.id: KnownRule(metric.key, shown(rule, "text"))
        for metric in open_draft(rubric).tree.kept
        for rule in metric.kept
        if shown(rule, "kind") == JUDGE and shown(rule, "text")
    }


def key_for(theme: Theme) -> str:
    from anyascii import anyascii

    return slugify(anyascii(theme.name))[:56].strip("-_") or "theme"


@transaction.atomic
def make_rule(
    dataset: Dataset, theme: Theme, rubric_name: str, metric_key: str, text: str, author: Author
) -> ThemeRule:
    """The rubric and the metric are made if they are new. Asked twice, it makes one rule."""
    lock_labels(dataset)
    if not Theme.objects.filter(pk=theme.pk).exists():
        raise Conflict(_("One of those themes has been merged already. Look at them again."))
    rubric = Rubric.objects.filter(name=rubric_name).first() or create_rubric(rubric_name, author)
    if rubric.archived:
        raise InputError(_("That rubric is archived. Choose another name."))
    with editing(rubric, author) as draft:
        key = _add_rule(draft.tree, dataset, theme, metric_key, text)
    made = {"theme": theme, "rubric": rubric, "metric": metric_key, "rule": key}
    return ThemeRule.objects.filter(**made).first() or ThemeRule.objects.create(**made)


def unlink_rule(theme: Theme, rubric_id: int, metric_key: str, rule_key: str) -> int:
    """The rule stays in its rubric, and the theme's labels no longer measure it. 0 if no link."""
    return theme.rules.filter(rubric=rubric_id, metric=metric_key, rule=rule_key).delete()[0]


def _add_rule(tree: Node, dataset: Dataset, theme: Theme, metric_key: str, text: str) -> str:
    drop_untouched(tree)
    node = tree.child(metric_key)
    rules = node.kept if node else []
    if same := next((each for each in rules if shown(each, "text") == text), None):
        return same.key
    key = unused_key(key_for(theme), [each.key for each in rules])
    rule: dict[str, Any] = {"key": key, "if": text}
    if node:
        metric = metric_definition(tree, node)
    else:
        metric = _checked(_new_metric(dataset, metric_key) | {"rules": [rule]})
    rule |= _samples(dataset, theme, metric)
    if metric.is_scored:
        rule["then"] = metric.lowest_score
    data = metric.as_data() | {"rules": [rule]}
    _checked(data)
    if node:
        check_room(node)
        node.children.insert(0 if metric.is_scored else len(node.children), rule_node(rule))
    else:
        add_metrics(tree, [metric_node(data)])
    return key


def _new_metric(dataset: Dataset, key: str) -> dict[str, Any]:
    """It reads what the person who labelled could read."""
    is_wide = dataset.has_several_replies or dataset.has_column("tool_calls")
    sees = [name for name in ("system", "input", "context") if name in dataset.columns]
    return {"key": key, "scope": "conversation" if is_wide else "output", "sees": sees}


def _checked(data: dict[str, Any]) -> Metric:
    try:
        return Metric.model_validate(data)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise InputError(str(problem.get("ctx", {}).get("error", problem["msg"]))) from error


def _samples(dataset: Dataset, theme: Theme, metric: Metric) -> dict[str, Any]:
    """A canary that is also the example would test nothing, so a lone case is the canary."""
    bad = _plainest(dataset, labels_in(dataset.pk).filter(theme=theme), metric)
    if not bad:
        raise InputError(_("This theme has no undisputed case with an output to make a rule from."))
    canary = bad[0][1]
    others = [each for each in bad if each[1].output != canary.output]
    others = others or _plainest(dataset, labels_in(dataset.pk).filter(is_good=True), metric)
    examples = [
        as_sample(case, metric)
        | {"status": "PASS" if label.is_good else "FAIL", "why": _why(label, case)}
        for label, case in others[:1]
    ]
    return {"examples": examples, "canaries": [as_sample(canary, metric)]}


def _plainest(
    dataset: Dataset, labels: QuerySet[CaseLabel], metric: Metric
) -> list[tuple[CaseLabel, Case]]:
    """Those with marked words first, and then the shortest. None that people dispute."""
    opposed = CaseLabel.objects.filter(text=OuterRef("text")).exclude(is_good=OuterRef("is_good"))
    by_text = {each.text: each for each in labels.filter(~Exists(opposed))[:CANDIDATES]}
    positions = dict(cases_in(dataset.pk).filter(text__in=by_text).values_list("text", "position"))
    cases = load_cases(dataset.pk, list(positions.values()))
    found = [(by_text[text], cases[position]) for text, position in positions.items()]
    found = [each for each in found if not scoped(each[1], metric.scope).is_blank("output")]
    return sorted(found, key=lambda each: (each[0].start is None, _size(each[1]), each[0].pk))


def _size(case: Case) -> int:
    return sum(len(case.text(name)) for name in case.fields)


def _why(label: CaseLabel, case: Case) -> str:
    quote = quote_of(label, case)
    return " ".join(filter(None, [label.note, quote and f"“{quote}”"]))
