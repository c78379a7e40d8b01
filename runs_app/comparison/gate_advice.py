"""Help choosing a metric's gate, from stored runs of a bot that did not change between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any

import orjson
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from rubrics_app.descriptions import condition_words, gate_sentence
from rubrics_app.drafts.reading import Reader
from rubrics_app.drafts.storage import open_draft
from rubrics_app.drafts.tree import Node
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.figures import percent
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.rubric.conditions import Gate
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.engine.scoring.noise import History, Noise
from rubrics_app.engine.scoring.votes import ResultSummary, ReviewState
from rubrics_app.engine.targets.model import Target
from rubrics_app.models import Rubric

from ..database import JSONArray
from ..datasets.cases import tagged
from ..models import Result, Run, State, Vote
from ..results.pairing import pair_cases
from .findings import judge_change

MOST_RUNS = 10
# Of a run's verdicts, the share that may be another run's without hiding much of the noise.
MOST_REUSED = 0.1

# All that the gate reads of a result.
_COLUMNS = (
    *("judged_status", "judged_score", "judged_fired", "review", "fired"),
    *("low", "high", "applied", "blank"),
)
_ABSENT = -1


@dataclass(frozen=True)
class GateAdvice:
    node: Node
    """The metric in the draft."""
    gate: Gate
    noise: Noise
    runs: Sequence[Run]

    def as_data(self) -> dict[str, Any]:
        noise = self.noise
        offer = noise.offer(self.gate).model_dump(mode="json", exclude_defaults=True)
        return {
            "metric": self.node.key,
            "runs": [run.pk for run in self.runs],
            "cases": noise.counted,
            "mean_regressions": noise.regressions,
            "conditions": [
                each._asdict() | {"words": condition_words(each.condition, each.limit)}
                for each in noise.replays(self.gate)
            ],
            "smallest_drop": self._drop(noise.smallest_drop),
            "smallest_significant_drop": self._drop(noise.smallest_significant_drop),
            "offer": offer,
            "offer_words": gate_sentence(offer),
        }

    def _drop(self, cases: int | None) -> dict[str, Any] | None:
        if cases is None:
            return None
        share = cases / self.noise.counted
        return {"cases": cases, "share": share, "words": percent(share)}


def finished_runs(rubric: Rubric) -> QuerySet[Run]:
    """The latest first."""
    runs = Run.objects.filter(snapshot__rubric=rubric, state=State.FINISHED, is_draft_test=False)
    return runs.select_related("snapshot", "dataset").defer("tag_counts").order_by("-pk")


def advise(rubric: Rubric, metric: str, run_numbers: Sequence[int]) -> GateAdvice:
    """`metric` is the key or the node's id of one of the draft's."""
    node, drafted = _in_draft(rubric, metric)
    runs = _chosen(rubric, set(run_numbers))
    for run in runs:
        _check_alike(run, runs[0], drafted)
    _check_asked_afresh(runs, drafted.key)
    histories = _histories(runs, drafted)
    if not histories[""]:
        raise InputError(_("The runs share no case id. Give each case an id that stays the same."))
    noise = Noise(drafted, len(runs), histories)
    if not noise.counted:
        raise InputError(_("Every case of these runs is skipped, so there is nothing to measure."))
    return GateAdvice(node, drafted.gate_in_force, noise, runs)


def _in_draft(rubric: Rubric, metric: str) -> tuple[Node, Metric]:
    nodes = open_draft(rubric).tree.kept
    node = next((each for each in nodes if metric in (each.key, each.id)), None)
    if node is None:
        raise InputError(_("The draft has no metric “%(metric)s”.") % {"metric": metric})
    reader = Reader()
    reader.metric(node)
    if reader.problems:
        raise InputError(_("Finish the metric “%(metric)s” first.") % {"metric": node.key})
    return node, reader.metrics[node.id].definition


def _chosen(rubric: Rubric, numbers: set[int]) -> list[Run]:
    if not 2 <= len(numbers) <= MOST_RUNS:
        raise InputError(_("Choose from 2 to %(most)s runs.") % {"most": MOST_RUNS})
    runs = list(finished_runs(rubric).filter(pk__in=numbers).reverse())
    if missing := numbers - {run.pk for run in runs}:
        message = _("Run %(number)s is not a finished run of this rubric.")
        raise InputError(message % {"number": min(missing)})
    return runs


def _check_alike(run: Run, first: Run, drafted: Metric) -> None:
    """Noise belongs to these rules, this judge and this bot, so no other's can stand in for it."""
    named = {"number": run.pk, "first": first.pk, "metric": drafted.key}
    own = run.rubric.by_key.get(drafted.key)
    if own is None or own.digest != drafted.digest:
        message = _(
            "Run %(number)s did not use the draft's rules for “%(metric)s”. Choose runs that "
            "did, or publish the draft and run it."
        )
        raise InputError(message % named)
    if drafted.is_judged and (change := judge_change(first, run)):
        message = _("Runs %(first)s and %(number)s were not judged alike.")
        raise InputError(f"{message % named} {change}")
    if first.target and run.target and _bot(first.target) != _bot(run.target):
        message = _(
            "Runs %(first)s and %(number)s asked different bots, so what differs between them "
            "is not noise. Run one of them again."
        )
        raise InputError(message % named)
    if any(each.guards(own) and each.state is CanaryState.MISSED for each in run.canaries):
        message = _("Run %(number)s missed a canary, so its passes cannot be trusted.")
        raise InputError(message % named)


def _bot(target: Target) -> tuple[Any, ...]:
    """What tells two bots apart. One bot may move to another address, or get other limits."""
    chat = target.chat
    return (chat.model, chat.system, chat.parameters) if chat else (target.name,)


def _check_asked_afresh(runs: Sequence[Run], key: str) -> None:
    """A verdict from the cache always agrees with itself, and would make any gate look quiet."""

    def votes(run: Run) -> QuerySet[Vote]:
        return run.votes.filter(metric=run.rubric.index_of(key), position__gte=0)

    for run in runs:
        used = run.usage_of(key)
        most = MOST_REUSED * (used["cached"] + used["verdicts"])
        for other in runs if used["cached"] > most else ():
            reused = votes(run).filter(cached=True, verdict__in=votes(other).values("verdict"))
            if other != run and reused.count() > most:
                message = _(
                    "Runs %(first)s and %(number)s share verdicts through the cache, which hides "
                    "the judge's noise. Run again without “Reuse cached verdicts” (--no-cache)."
                )
                first, number = sorted((other.pk, run.pk))
                raise InputError(message % {"first": first, "number": number})


def _histories(runs: Sequence[Run], metric: Metric) -> dict[str, Counter[History]]:
    """Of the cases that all the runs have. The latest says which there are, and their tags."""
    latest, kinds, columns = runs[-1], [], []
    for run in runs:
        summaries, numbers = _results(run, metric.key)
        kinds.append(summaries)
        columns.append(pair_cases(run.dataset, latest.dataset).in_later_order(numbers, _ABSENT))
    rows = list(zip(*columns, strict=True))
    counts = {"": Counter(rows)}
    for tag in metric.gate.by_tag:
        positions = tagged(latest.dataset_id, tag).values_list("position", flat=True)
        counts[tag] = Counter(map(rows.__getitem__, positions))
    histories: dict[str, Counter[History]] = {tag: Counter() for tag in counts}
    for tag, counted in counts.items():
        for row, cases in counted.items():
            if _ABSENT not in row:
                histories[tag][tuple(map(getitem, kinds, row))] += cases
    return histories


def _results(run: Run, key: str) -> tuple[list[ResultSummary], list[int]]:
    """The kinds of result in a finished run, and for each position the number of its kind.

    The first kind is a pass with the top score. Those are never read: they are what remains.
    """
    tally, index = run.tally(key), run.rubric.index_of(key)
    top, own = tally.metric.top_score, run.results.filter(metric=index)
    others = [own.filter(status__in=set(Status) - {Status.PASS})]
    if tally.passed > tally.scored(top):
        others.append(own.filter(status=Status.PASS, score__lt=top))
    if tally.reviewed(*ReviewState):
        # Given the run in the same query, SQLite would leave the small index of reviews.
        decided = run.results.filter(decision__isnull=False).values("pk")
        others.append(Result.objects.filter(pk__in=decided, metric=index))
    plain = dict.fromkeys(_COLUMNS, 0) | {"judged_status": Status.PASS, "review": ""}
    kinds = [_before_review(plain | dict.fromkeys(("judged_score", "low", "high"), top))]
    numbers = [0] * run.size
    for results in others:
        for stored in results.values(*_COLUMNS).annotate(all=JSONArray("position")):
            number = len(kinds)
            for position in orjson.loads(stored.pop("all")):
                numbers[position] = number
            kinds.append(_before_review(stored))
    return kinds, numbers


def _before_review(stored: dict[str, Any]) -> ResultSummary:
    """Nobody will have reviewed the next change."""
    return ResultSummary(
        **stored, status="", score=None, panel="", flipped=False, split=False, unstable=0
    ).before_review()
