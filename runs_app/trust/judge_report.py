"""A stored judge's report cards, gathered from its latest runs.

Runs repeat their cases, so labels are never added up across them: each rubric, metric and dataset
is shown by one run. Calls are added up, since a run counts only those that it made.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from rubrics_app.engine.agreement import LABELS
from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.judges.models import Judge

from ..models import Run
from .agreement import Data, measure_data
from .cards import CardChoice, conduct_data
from .judged_results import reviews_in, tallied

RUNS_SEARCHED = 2_000
RUNS_READ = 100
CARDS_SHOWN = 30
_UNANSWERED = (CanaryState.PENDING, CanaryState.UNDECIDED)


@dataclass
class _CardRuns:
    """The runs of one wording of a metric on one dataset, the newest first."""

    digest: str
    runs: list[tuple[Run, int]] = field(default_factory=list)


def judge_report(judge: Judge) -> Data:
    runs = _latest_runs(judge)
    by_card: dict[tuple[int, str, str], _CardRuns] = {}
    for run, place in runs:
        for metric in run.rubric.metrics:
            if metric.is_judged:
                subject = (run.snapshot.rubric_id, metric.key, run.dataset.name)
                card_runs = by_card.setdefault(subject, _CardRuns(metric.digest))
                if card_runs.digest == metric.digest:
                    card_runs.runs.append((run, place))
    shown = islice(by_card.items(), CARDS_SHOWN)
    cards = [_card(key, card_runs) for (_rubric, key, _dataset), card_runs in shown]
    return {
        "runs": len(runs),
        "cards": sorted(cards, key=lambda card: (card["rubric"], card["metric"], card["dataset"])),
        "older_cards": len(by_card) - len(cards),
    }


def _latest_runs(judge: Judge) -> list[tuple[Run, int]]:
    """With the judge's place in each. Runs from before it was given another model are left out."""
    recent = Run.objects.filter(is_draft_test=False).order_by("-pk").values_list("pk", "judges")
    wanted = (judge.pk, judge.model)
    found = (
        (pk, place)
        for pk, endpoints in recent[:RUNS_SEARCHED].iterator(RUNS_READ)
        for place, endpoint in enumerate(endpoints)
        if (endpoint["judge_id"], endpoint["model"]) == wanted
    )
    places = dict(islice(found, RUNS_READ))
    runs = Run.objects.filter(pk__in=places).defer("tag_counts").order_by("-pk")
    return [(run, places[run.pk]) for run in runs.prefetch_related("snapshot", "dataset")]


def _card(metric_key: str, card_runs: _CardRuns) -> Data:
    run, place = max(card_runs.runs, key=lambda each: _labels_in(each[0].tally(metric_key)))
    used: Counter[str] = Counter()
    for each, its_place in card_runs.runs:
        used.update(each.usage_of(metric_key, its_place))
    newest, newest_place = card_runs.runs[0]
    metric = newest.rubric.by_key[metric_key]
    canaries = [c for c in newest.canaries if c.judge == newest_place and c.guards(metric)]
    measure = CardChoice(metric_key, place).measure(run)
    costs = [each.whole_cost(metric_key, its_place) for each, its_place in card_runs.runs]
    return {
        "rubric": newest.rubric.name,
        "metric": metric_key,
        "dataset": run.dataset.name,
        "run": run.pk,
        "judge": place,
        "canaries": len(canaries),
        "canaries_caught": sum(canary.state is CanaryState.CAUGHT for canary in canaries),
        "canaries_missed": sum(canary.state is CanaryState.MISSED for canary in canaries),
        "canaries_unanswered": sum(canary.state in _UNANSWERED for canary in canaries),
        "agreement": measure_data(measure, run.tally(metric_key)),
        "conduct": conduct_data(used, None if None in costs else sum(filter(None, costs))),
    }


def _labels_in(tally: Tally) -> int:
    return reviews_in(tally) + sum(count for kind, count in tallied(tally) if kind.label in LABELS)
