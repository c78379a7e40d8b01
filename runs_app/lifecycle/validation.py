"""Refuses settings and cases with which a run could not work, before anything is stored."""

import math
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case, squash
from rubrics_app.engine.errors import InputError, InvalidRubric
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.engine.scopes import column_calls
from rubrics_app.engine.targets.answers import is_name_for_calls
from rubrics_app.naming import is_one_line

from ..datasets.cases import all_cases
from ..datasets.models import Dataset
from ..datasets.reading.records import check_computed
from .options import MAX_REPEATS, MAX_TEXT, Settings

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target


MAX_JUDGES = 10
MAX_LABELS = 50


def check_settings(rubric: Rubric, settings: Settings) -> None:
    rubric.load_functions()
    # Only a stored version can still hold one. It may stay where it stops no release.
    problems = [each for each in rubric.impossible_conditions() if "block" in each.path]
    if problems and not settings.is_draft_test:
        raise InvalidRubric(problems, rubric.name)
    if rubric.is_judged:
        _check_judges(settings.endpoints)
        second = settings.second_opinion
        if second and any(second.identity == first.identity for first in settings.endpoints):
            message = _("“%(name)s” gives the first opinion, so choose another for the second.")
            raise InputError(message % {"name": second.name})
        check_budget(settings.max_cost, [*settings.endpoints, *filter(None, [second])])
    if not 1 <= settings.repeats <= MAX_REPEATS:
        raise InputError(_("Repeats must be from 1 to %(most)s.") % {"most": MAX_REPEATS})
    if len(settings.labels) > MAX_LABELS:
        raise InputError(_("A run may have at most %(most)s labels.") % {"most": MAX_LABELS})
    if any(not key or "=" in key for key in settings.labels):
        raise InputError(_("Write a label as KEY=VALUE."))
    for text in (settings.name, *settings.labels, *settings.labels.values()):
        if len(text) > MAX_TEXT or not is_one_line(text):
            message = _("A run's name or label must be one line of at most %(most)s characters.")
            raise InputError(message % {"most": MAX_TEXT})


def _check_judges(endpoints: Sequence[Endpoint]) -> None:
    if not endpoints:
        raise InputError(_("This rubric has rules for a judge, so the run needs one."))
    if len(endpoints) > MAX_JUDGES:
        raise InputError(_("A run may have at most %(most)s judges.") % {"most": MAX_JUDGES})
    for index, endpoint in enumerate(endpoints):
        # They would share cache entries, and so vote as one.
        if any(endpoint.identity == other.identity for other in endpoints[:index]):
            message = _("“%(name)s” is the same judge as another. Use repeats to ask it again.")
            raise InputError(message % {"name": endpoint.name})


def check_budget(max_cost: float | None, endpoints: Sequence[Endpoint]) -> None:
    if max_cost is None:
        return
    if not 0 < max_cost < math.inf:
        raise InputError(_("The budget must be above zero."))
    for endpoint in endpoints:
        if not endpoint.is_priced:
            message = _("A budget needs prices, and the judge “%(name)s” has none.")
            raise InputError(message % {"name": endpoint.name})


def check_cases(
    rubric: Rubric, dataset: Dataset, target: "Target | None" = None, unstored: Sequence[Case] = ()
) -> None:
    """Refuse cases that lack a column, or hold a bad parameter, for a rule that applies."""
    _check_questions(dataset, target)
    if target and not dataset.has_column("user_turns"):
        _check_turns_are_sent(rubric, dataset, target, unstored)
    _check_tags_are_spelt_alike(rubric, dataset)
    if not target and any(metric.reads_calls for metric in rubric.metrics):
        _check_calls_are_read(rubric, dataset)
    given = set(map(squash, target.columns_given)) if target else set()
    if target and dataset.has_column("user_turns"):
        given |= {"input", "messages"}
    for metric in rubric.metrics:
        # Every answer would read as one with no call, and pass.
        if target and metric.scope == "tool_calls" and "toolcalls" not in given:
            message = _(
                "“%(metric)s” tests tool calls, but the target “%(target)s” reads none. "
                "Give their place in its reply as `tool_calls`."
            )
            raise InputError(message % {"metric": metric.key, "target": target.name})
        for rule in metric.rules:
            if rule.tags and not dataset.tags.keys() & rule.tags:
                continue
            needed = (name for name in metric.columns_needed(rule) if squash(name) not in given)
            if missing := [name for name in needed if not dataset.has_column(name)]:
                message = _(
                    "Rule “%(rule)s” of “%(metric)s” needs the column “%(column)s”, and the cases "
                    "have only: %(columns)s."
                )
                place = {"rule": rule.key, "metric": metric.key, "column": missing[0]}
                raise InputError(message % (place | {"columns": ", ".join(dataset.columns)}))
            read = (*metric.columns_needed(rule), *(() if rule.check else metric.seen_fields))
            check_computed(dataset.reading, read)
    rules = (rule for metric in rubric.metrics for rule in metric.rules)
    checks = [(r.check, set(r.tags)) for r in rules if r.check and r.check.needs_validation]
    reads_calls = dataset.has_column("tool_calls") and any(m.reads_calls for m in rubric.metrics)
    for case in (unstored or all_cases(dataset)) if checks or reads_calls else ():
        if reads_calls:
            column_calls(case)
        for check, tags in checks:
            if not tags or tags.intersection(case.tags):
                check.validate(case)
    for check in (r.check for metric in rubric.metrics for r in metric.rules if r.check):
        check.validate_names(unstored or all_cases(dataset))


def _check_tags_are_spelt_alike(rubric: Rubric, dataset: Dataset) -> None:
    """A case tagged `#refund` would escape the rules and the gate for `refund`."""
    groups = [rule.tags for metric in rubric.metrics for rule in metric.rules if rule.tags]
    groups += [list(metric.gate.by_tag) for metric in rubric.metrics if metric.gate.by_tag]
    spellings: dict[str, list[str]] = {}
    for tag in dataset.tags if groups else ():
        for meant in _tags_meant(tag):
            spellings.setdefault(meant, []).append(tag)
    for group in groups:
        for tag in group:
            alike = (each for meant in _tags_meant(tag) for each in spellings.get(meant, ()))
            if other := next((each for each in alike if each not in group), None):
                message = _(
                    "The rubric names the tag “%(tag)s”, which does not cover the cases tagged "
                    "“%(other)s”. Spell them alike."
                )
                raise InputError(message % {"tag": tag, "other": other})


def _tags_meant(tag: str) -> list[str]:
    hashtags = tag.split("#")[1:] if tag.startswith("#") else [tag]
    return [re.sub(r"[\s_-]", "", each) for each in hashtags]


def _columns_read(rubric: Rubric) -> set[str]:
    return {squash(name) for metric in rubric.metrics for name in metric.columns_read}


def _check_calls_are_read(rubric: Rubric, dataset: Dataset) -> None:
    """With no `tool_calls` column, every case reads as one with no call."""
    chosen = dataset.reading.get("chosen", {}).get("columns", {})
    if dataset.has_column("tool_calls") or dataset.chats or "tool_calls" in chosen:
        return
    read = _columns_read(rubric)
    for column in dataset.columns:
        if is_name_for_calls(column) and squash(column) not in read:
            message = _(
                "The rubric tests tool calls, and the column “%(column)s” would not be read as "
                "them. Name it “tool_calls”."
            )
            raise InputError(message % {"column": column})


def _check_turns_are_sent(
    rubric: Rubric, dataset: Dataset, target: "Target", unstored: Sequence[Case]
) -> None:
    """Only the input would be asked, and the later turns would go untested."""
    read = _columns_read(rubric).union(map(squash, target.columns_needed))
    for column in dataset.columns:
        if squash(column) in read or not get_close_matches(squash(column), ["userturns"], 1, 0.85):
            continue
        cells = (case.text(column) for case in unstored or all_cases(dataset))
        if any(re.search(r"[^\d\s.]", cell) for cell in cells):  # A count of turns is no slip.
            message = _(
                "The column “%(column)s” would not be sent to the target. Name it “user_turns”. "
                "If it holds no turns, give it another name."
            )
            raise InputError(message % {"column": column})


def _check_questions(dataset: Dataset, target: "Target | None") -> None:
    if target is None and not dataset.has_outputs:
        message = _(
            "These cases are questions, with no output to judge. Choose a target to answer them "
            "(--target on the command line), or the column that holds the outputs "
            "(--column output=NAME)."
        )
        raise InputError(message)
    if target:
        _check_placeholders(dataset, target)


def _check_placeholders(dataset: Dataset, target: "Target") -> None:
    """A bot that is not sent the case still answers, and its answer may break no rule."""
    for name in target.names_in_single_braces:
        if name in ("input", "messages", "session") or dataset.has_column(name):
            message = _("The target would send %(given)s as it is. To fill it, write %(meant)s.")
            raise InputError(message % {"given": "{" + name + "}", "meant": "{{" + name + "}}"})
    if not target.sends_the_case:
        raise InputError(_("The target sends nothing of a case. Put {{input}} in its body or URL."))
    for column in target.columns_needed:
        if not dataset.has_column(column):
            message = _(
                "The target needs the column “%(column)s”, and the cases have only: %(columns)s."
            )
            raise InputError(message % {"column": column, "columns": ", ".join(dataset.columns)})
