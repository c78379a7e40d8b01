"""Bring stored results into line with the decision in force. Pending ones read it when stored."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import orjson
from django.db.models import Q

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.models import Snapshot

from ..database import filter_unindexed
from ..datasets.cases import load_cases
from ..datasets.models import CaseText, StoredCase, checksum_of
from ..models import Action, Decision, Result, Run
from ..results.decisions import case_digest
from ..results.ledger import Ledger, ledgers_of
from ..results.storage import Row, chunk_size, load_rows, load_votes, no_votes
from .locked_result import LockedResult, metric_index

_LONGEST_LINE_SOUGHT = 500


def pass_on(subject: LockedResult, made: Decision) -> None:
    """To every copy in this run and in later ones, and to any result that shows a decision."""
    own, metric = subject.ledger, subject.plan.ladder.metric
    history = list(Decision.objects.like(made).order_by("pk"))
    places: dict[int, set[int]] = defaultdict(set)
    runs = _runs_from(own.run, metric)
    copies = _likely_copies(set(runs.values()), subject.case, metric)
    for run_id, dataset_id in runs.items():
        places[run_id].update(copies[dataset_id])
    if earlier := [each for each in history if each != made]:
        # Naming the runs, and ruling out NULL, keeps the query on the small index of reviews.
        reviewed = Result.objects.filter(run__in=Run.objects.all(), decision__isnull=False)
        showing = reviewed.filter(decision__in=earlier)
        for run_id, position in showing.values_list("run", "position"):
            places[run_id].add(position)

    live = [each for each in history if not each.retired_by_id and each.action != Action.UNDO]

    @lru_cache(maxsize=1)  # Most runs share their dataset with the one before.
    def cases_at(dataset_id: int, *positions: int) -> dict[int, Case]:
        return load_cases(dataset_id, list(positions))

    _settle(own, places.pop(own.run.pk), made, live, cases_at)
    for ledger in ledgers_of([run_id for run_id, positions in places.items() if positions]):
        _settle(ledger, places[ledger.run.pk], made, live, cases_at)


def _runs_from(run: Run, metric: Metric) -> dict[int, int]:
    """This run and the later ones with the same metric, each with its dataset."""
    later = Run.objects.filter(pk__gt=run.pk, is_draft_test=False)
    same = [
        snapshot
        for snapshot in Snapshot.objects.filter(pk__in=later.values("snapshot"))
        if any(each.digest == metric.digest for each in snapshot.definition.metrics)
    ]
    found = later.filter(snapshot__in=same).values_list("pk", "dataset")
    return {run.pk: run.dataset_id, **dict(found)}


def _likely_copies(dataset_ids: set[int], case: Case, metric: Metric) -> dict[int, list[int]]:
    """By dataset, the positions with this output and the first line of each field that is read."""
    names = [name for name in metric.columns_read if name != "input" or metric.scope == "output"]
    lines = (case.text(name)[:_LONGEST_LINE_SOUGHT].partition("\n")[0] for name in names)
    texts = CaseText.objects.filter(
        Q(*(("fields__contains", _as_stored(line)) for line in lines)),
        output_checksum=checksum_of(case.output),
    )
    cases = filter_unindexed(StoredCase.objects.all(), "dataset", dataset_ids)
    copies = defaultdict(list)
    places = list(cases.filter(text__in=texts).values_list("dataset", "position"))
    if metric.scope != "output":  # Its last reply may differ in a part that is not under test.
        namesakes = StoredCase.objects.filter(dataset__in=dataset_ids, key=case.id)
        places += namesakes.values_list("dataset", "position")
    for dataset_id, position in places:
        copies[dataset_id].append(position)
    return copies


def _as_stored(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]


def _settle(
    ledger: Ledger,
    positions: set[int],
    made: Decision,
    live: list[Decision],
    cases_at: Callable[..., dict[int, Case]],
) -> None:
    run = ledger.run
    index = metric_index(run, made.metric)
    ladder, ordered, step = Ladder(run.rubric.metrics[index]), sorted(positions), chunk_size(run)
    for start in range(0, len(ordered), step):
        stored = load_rows(run, ordered[start : start + step], index)
        rows = [ledger.pending_row(*place) or row for place, row in stored.items()]
        due = {row.position: _decision_for(run, row.position, live) for row in rows}
        rows = [row for row in rows if _would_change(row, due[row.position])]
        changing = [row.position for row in rows]
        cases, votes = cases_at(run.dataset_id, *changing), load_votes(run, changing, index)
        for row in rows:
            case, plan = cases[row.position], row.plan(ladder)
            if case_digest(case, plan) == made.case_digest:
                cast = votes.get((row.position, index)) or no_votes(run)
                settled = row.settled(run, plan, cast, due[row.position])
                ledger.put_reviewed(settled, case.tags, replacing=row)


def _would_change(row: Row, decision: Decision | None) -> bool:
    is_held = row.decision_id == (decision.pk if decision else None)
    return not is_held and row.summary.status != Status.SKIPPED


def _decision_for(run: Run, position: int, live: list[Decision]) -> Decision | None:
    """The newest, except that an invalidation counts only for the result whose verdict it names."""
    for decision in reversed(live):
        if decision.action != Action.INVALIDATE or decision.is_on(run.pk, position):
            return decision
    return None
