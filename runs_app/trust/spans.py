"""Whether the judge quotes the very characters that people marked."""

from contextlib import suppress
from typing import Any, NamedTuple

import orjson
from django.db.models import QuerySet

from rubrics_app.engine.agreement import FAIL, ratio
from rubrics_app.engine.case import Case, Span
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.quotes import covered
from rubrics_app.engine.scopes import scoped
from rubrics_app.engine.scoring.ladder import Ladder, Plan
from rubrics_app.engine.scoring.votes import Votes, decide

from ..database import at_positions
from ..datasets.case_labels import CaseLabel, labelled_with, themes_of
from ..datasets.cases import load_cases
from ..models import Run
from ..results.storage import read_votes
from ..reviews.sampling import scattered
from .judged_results import CaseLabels, judged_results, unreversed_imports
from .stability import votes_of

VERDICTS_READ = 400


class Overlap(NamedTuple):
    """In characters, summed over the cases."""

    cases: int
    is_sample: bool
    precision: float | None
    recall: float | None
    f1: float | None


def span_overlap(
    run: Run, metric_key: str, judge: int | None, case_labels: CaseLabels, labelled: int, limit: int
) -> Overlap | None:
    """A failure that nobody marked is left out, since its right spans are not known."""
    wanted = max(1, limit // (run.repeats if judge is not None else run.votes_asked))
    unreversed = unreversed_imports(judged_results(run, metric_key, case_labels))
    results: QuerySet[Any] = scattered(run, unreversed, labelled, wanted)
    rows = {row[0]: row[1:] for row in results.values_list("position", "given", "applied")}
    marked = _imported_spans(run, metric_key, list(rows)) | _labelled_spans(
        run, metric_key, list(rows)
    )
    marked = {at: spans for at, spans in marked.items() if rows[at][0] == FAIL}
    if not marked:
        return None
    rows = {at: row for at, row in rows.items() if row[0] != FAIL or at in marked}
    ladder = Ladder(run.rubric.by_key[metric_key])
    votes = _own_votes(run, metric_key, judge, list(rows))
    quoted = wanted_characters = either = 0
    for position, (_label, applied) in rows.items():
        plan = Plan(ladder, applied, 0, {}, ladder.metric.top_score)
        quotes, marks = _violations(plan, votes.get(position, [])), marked.get(position, [])
        quoted += covered(quotes)
        wanted_characters += covered(marks)
        either += covered([*quotes, *marks])
    both = quoted + wanted_characters - either
    shares = ratio(both, quoted), ratio(both, wanted_characters), ratio(2 * both, both + either)
    return Overlap(len(rows), labelled > wanted, *shares)


def _imported_spans(run: Run, metric_key: str, positions: list[int]) -> dict[int, list[Span]]:
    stored = at_positions(run.dataset.cases.exclude(spans=""), positions)
    spans_at = {at: orjson.loads(text) for at, text in stored.values_list("position", "spans")}
    if (scope := run.rubric.by_key[metric_key].scope) != "output":
        cases = load_cases(run.dataset_id, list(spans_at))
        spans_at = {at: scoped(case, scope).spans for at, case in cases.items()}
    return {
        position: spans
        for position, given in spans_at.items()
        if (spans := [Span(*span) for key, *span in given if key == metric_key])
    }


def as_labelled(case: Case) -> Case:
    """As the Label page shows it: in a chat, all that the assistant said and called."""
    if case.messages or not case.is_blank("tool_calls"):
        with suppress(InputError):  # The column holds something other than calls.
            return scoped(case, "conversation")
    return case


def quote_of(label: CaseLabel, case: Case) -> str:
    return "" if label.start is None else as_labelled(case).output[label.start : label.end]


def _labelled_spans(run: Run, metric_key: str, positions: list[int]) -> dict[int, list[Span]]:
    """The words that were marked on the Label page, where they lie in the metric's scope."""
    metric = run.rubric.by_key[metric_key]
    if not (themes := themes_of(run.snapshot.rubric_id, metric, run.rubric.by_key)):
        return {}
    labels = CaseLabel.objects.filter(theme__in=themes, start__isnull=False)
    marked = at_positions(labelled_with(run.dataset_id, labels), positions)
    texts = dict(marked.values_list("position", "text"))
    given = list(labels.filter(text__in=texts.values()))
    found: dict[int, list[Span]] = {}
    for position, case in load_cases(run.dataset_id, list(texts)).items():
        tested = scoped(case, metric.scope).output
        for label in (each for each in given if each.text == texts[position]):
            quote = quote_of(label, case)
            start = label.start if tested == as_labelled(case).output else tested.find(quote)
            if start is not None and start >= 0:
                found.setdefault(position, []).append(Span(start, start + len(quote)))
    return found


def _own_votes(
    run: Run, metric_key: str, judge: int | None, positions: list[int]
) -> dict[int, Votes]:
    """A vote that a reviewer rejected still counts, and one that their note steered does not."""
    cast = at_positions(run.votes.filter(metric=run.rubric.index_of(metric_key)), positions)
    if judge is not None:
        cast = cast.filter(judge=judge)
    found = read_votes(run, cast, steered=False).items()
    return {position: votes_of(run, votes, judge) for (position, _metric), votes in found}


def _violations(plan: Plan, votes: Votes) -> list[Span]:
    outcome = decide(plan, votes)
    if not (verdict := outcome.verdict_in(votes)):
        return []
    questions = (rung.question for rung in plan.ladder.among(outcome.fired))
    findings = (verdict.findings[question.key] for question in questions if question)
    return [quote.span for finding in findings for quote in finding.quotes]
