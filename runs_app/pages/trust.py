"""A run's Trust tab with the cases behind its cells, and a judge's report cards."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from rubrics_app.engine.agreement import FAIL, LABELS, VERDICTS
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import Reason
from rubrics_app.engine.scoring.votes import SETTLED
from rubrics_app.judges.models import Judge

from ..datasets.cases import find_page
from ..models import Complaint, Run
from ..results.excerpts import Excerpt, clipped, quoted, readable_output, short_reason
from ..results.explanation import ExplainedResult, explain_cases
from ..trust.agreement import Data, LabelSource
from ..trust.cards import CardChoice, card_data, judged_metrics, parameter_among
from ..trust.judge_report import judge_report
from ..trust.judged_results import (
    case_labels_of,
    judged_results,
    with_any_label,
    with_imported_label,
    with_verdict,
)
from ..trust.savings import tokens_saved
from ..trust.self_preference import self_preference_warnings
from ..trust.stability import stability_by_judge, votes_of
from .lookup import load_run, number_in
from .scorecard.table import page_size


class Cell(NamedTuple):
    subject: CardChoice
    label: str
    verdict: str
    total: int
    positions: list[int]
    after: int | None


def open_cell(run: Run, parameters: Mapping[str, Any], after: int) -> Cell:
    subject = CardChoice.parse(run, parameters)
    label = parameter_among(parameters, "label", list(LABELS), FAIL)
    verdict = parameter_among(parameters, "verdict", list(VERDICTS), FAIL)
    case_labels = case_labels_of(run, subject.metric)
    measure = subject.measure(run, case_labels)
    if not (total := measure.cells[label, verdict]):
        return Cell(subject, label, verdict, 0, [], None)
    with_label = with_imported_label if measure.source is LabelSource.IMPORTED else with_any_label
    results = with_label(judged_results(run, subject.metric, case_labels), label)
    in_cell = with_verdict(results, subject.judge, verdict)
    page = find_page(run.dataset_id, in_cell, after=after, limit=page_size(run))
    return Cell(subject, label, verdict, total, *page)


def trust(request: HttpRequest, pk: int) -> HttpResponse:
    run = load_run(pk)
    if not (metrics := judged_metrics(run)):
        return render(request, "trust/no_card.html", {"run": run})
    try:
        subject = CardChoice.parse(run, request.GET)
    except InputError as error:
        return _refused(request, run, error)
    card = card_data(run, subject)
    context = {
        "run": run,
        "metrics": metrics,
        "card": card,
        "query": _query(subject),
        "warnings": self_preference_warnings(run.dataset, run.endpoints),
        "tokens_saved": tokens_saved(run),
        "stability": _stability(run, subject),
        **_in_words(run, card),
    }
    return render(request, "trust/run.html", context)


def _refused(request: HttpRequest, run: Run, error: InputError) -> HttpResponse:
    return render(request, "trust/no_card.html", {"run": run, "refusal": error}, status=400)


def _query(subject: CardChoice) -> str:
    judge = {} if subject.judge is None else {"judge": subject.judge}
    return urlencode({"metric": subject.metric, **judge})


def _stability(run: Run, subject: CardChoice) -> list[Data]:
    """A table for each judge on the card, whose first line is the whole metric."""
    return [
        {"name": each.name, "lines": [(r, each.query(r.rule)) for r in [each.of(), *each.rules]]}
        for each in stability_by_judge(run, run.tally(subject.metric))
        if subject.judge in (None, each.judge) and each.share is not None
    ]


def _in_words(run: Run, card: Data) -> dict[str, Any]:
    names, agreement = [judge["name"] for judge in run.all_judges], card["agreement"]
    titles = {
        "precision": (_("Precision"), _("Of what it fails, the share that people fail too")),
        "recall": (_("Recall"), _("Of what people fail, the share that it catches")),
        "f1": ("F1", _("Precision and recall in one figure")),
        "balanced_accuracy": (_("Balanced accuracy"), _("A coin scores 50%")),
        "kappa": (_("Cohen’s kappa"), _("Agreement beyond chance, from 0 for none to 1")),
    }
    return {
        "figures": [
            {"name": name, "title": title, "hint": hint, "value": agreement[name]}
            | {"interval": agreement["intervals"][name]}
            | {key: figures[name] for key, figures in agreement["baselines"].items()}
            for name, (title, hint) in titles.items()
        ],
        "canaries": [canary | {"name": names[canary["judge"]]} for canary in card["canaries"]],
        "missed_by": sorted(
            {names[c["judge"]] for c in card["canaries"] if c["state"] == "missed"}
        ),
        "reasons": [(Reason(r).label, n) for r, n in card["conduct"]["invalid_reasons"].items()],
        "invalidated": sum(card["invalidations"].values()),
        "complaints": [(Complaint(c).label, n) for c, n in card["invalidations"].items()],
        "pairs": [
            pair | {"names": [names[j] for j in pair["judges"]], "panel": _opposed(run, pair)}
            for pair in card["pairs"]
        ],
    }


def _opposed(run: Run, pair: Data) -> str:
    """The scorecard's filter for cases that one of the pair passed and the other failed."""
    ways = (dict(zip(pair["judges"], letters, strict=True)) for letters in ("PF", "FP"))
    return ",".join("".join(way.get(j, "?") for j in range(len(run.judges))) for way in ways)


def cell(request: HttpRequest, pk: int) -> HttpResponse:
    run = load_run(pk)
    try:
        opened = open_cell(run, request.GET, number_in(request, "after", -1))
    except InputError as error:
        return _refused(request, run, error)
    subject = opened.subject
    index = run.rubric.index_of(subject.metric)
    lines = [
        _line(run, result, subject.judge)
        for _position, _case, results in explain_cases(run, opened.positions, index)
        if (result := results[index])
    ]
    judge = None if subject.judge is None else run.judges[subject.judge]["name"]
    context = {"run": run, "cell": opened, "lines": lines, "judge": judge, "query": _query(subject)}
    return render(request, "trust/cell.html", context)


def _line(run: Run, result: ExplainedResult, judge: int | None) -> dict[str, Any]:
    """What this judge said, whatever the others and the reviewers made of it."""
    told = replace(result.explanation, votes=votes_of(run, result.explanation.votes, judge))
    mark = next((each for each in told.marks() if each.kind == "violation"), None)
    whole = Excerpt(after=clipped(readable_output(result.stored_case)))
    return {
        "position": result.row.position,
        "id": told.case.id,
        "excerpt": quoted(told.case, mark.span) if mark else whole,
        "reason": clipped(short_reason(told)),
        "is_reviewed": result.summary.review in SETTLED,
    }


def report(request: HttpRequest, pk: int) -> HttpResponse:
    judge = get_object_or_404(Judge, pk=pk)
    return render(request, "trust/judge.html", {"judge": judge, "report": judge_report(judge)})
