"""What a run keeps of its baseline at launch: its statuses, and the cases that were lost."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import orjson
from django.db.models import QuerySet

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.verdict import DECIDED, Status
from rubrics_app.engine.rubric.model import Metric, Rubric, Rule
from rubrics_app.engine.scoring.tally import Tally

from ..datasets.cases import STEP, load_cases, tagged
from ..datasets.models import Dataset
from ..models import AbsentCases, Result, Run
from .pairing import (
    ABSENT,
    FAILED,
    PASSED,
    SKIPPED,
    UNDECIDED,
    Pairing,
    pair_cases,
    status_letters,
    unfired_rules,
)

NOT_SHARED = chr(ABSENT)
STATUS_OF_LETTER = {
    chr(PASSED): "PASS",
    chr(FAILED): "FAIL",
    chr(UNDECIDED): "INVALID",
    NOT_SHARED: "",
}
MOST_CASES_REMEMBERED = 100_000


class BaselineRecord(NamedTuple):
    """What a run keeps of its baseline, for one metric."""

    letters: str
    """The baseline's status letter for each of the run's cases."""
    absent: list[str]
    """The ids of the cases that the baseline decided and the run lacks."""
    last_known: dict[str, str]
    """By id, the letters of those cases, and of earlier losses that have not come back."""
    unfired: list[int]
    """See `unfired_rules`."""
    by_tag: dict[str, "BaselineRecord"]
    """For each tag that the gate names. An absent case has the tags that it had."""

    def absent_cases(self, run: Run, metric_key: str) -> AbsentCases:
        ids, last_known = (orjson.dumps(each).decode() for each in (self.absent, self.last_known))
        return AbsentCases(run=run, metric=metric_key, ids=ids, last_known=last_known)

    def tell(self, tally: Tally) -> None:
        """Give a new run's tally, and its slices, what they must know of the baseline."""
        letters = Counter(self.letters.replace(NOT_SHARED, ""))
        for letter, count in letters.items():
            tally.expect_shared(STATUS_OF_LETTER[letter], count)
        tally.expect_decided(len(self.absent) + letters[chr(PASSED)] + letters[chr(FAILED)])
        tally.expect_unfired(len(self.unfired) - self.unfired.count(0))
        for tag, record in self.by_tag.items():
            record.tell(tally.by_tag[tag])

    def among(self, positions: list[int], earlier_ids: set[str]) -> "BaselineRecord":
        letters = "".join(self.letters[at] for at in positions)
        absent = [case_id for case_id in self.absent if case_id in earlier_ids]
        unfired = [self.unfired[at] for at in positions] if self.unfired else []
        return BaselineRecord(letters, absent, {}, unfired, {})


def record_baseline(baseline: Run, rubric: Rubric, dataset: Dataset) -> dict[str, BaselineRecord]:
    """For each metric that both have."""
    pairing = pair_cases(baseline.dataset, dataset)
    return {
        key: _record_of(baseline, rubric.by_key[key], dataset, pairing)
        for key in baseline.rubric.by_key
        if key in rubric.by_key
    }


def _record_of(baseline: Run, metric: Metric, dataset: Dataset, pairing: Pairing) -> BaselineRecord:
    index = baseline.rubric.index_of(metric.key)
    letters = status_letters(baseline, index)
    absent = {
        pairing.earlier_ids[at]: chr(letters[at])
        for at in pairing.removed
        if letters[at] in (PASSED, FAILED)
    }
    aligned = bytearray(pairing.aligned(letters).replace(bytes([SKIPPED]), bytes([ABSENT])))
    lost = _lost_by(baseline, index, pairing)
    for at, case_id in _come_back(lost, metric, dataset, pairing):
        letter = ord(lost.pop(case_id))
        if aligned[at] == ABSENT:
            aligned[at] = letter
    last_known = absent | dict(islice(lost.items(), MOST_CASES_REMEMBERED))
    unfired = unfired_rules(baseline, metric, pairing)
    record = BaselineRecord(aligned.decode(), list(absent), last_known, unfired, {})
    for tag in metric.gate.by_tag:
        had_tag = _positions(baseline.dataset_id, tag) if absent else []
        earlier_ids = {pairing.earlier_ids[at] for at in had_tag}
        record.by_tag[tag] = record.among(_positions(dataset.pk, tag), earlier_ids)
    return record


def _newly_skipped(run: Run, index: int) -> QuerySet[Result]:
    return run.results.filter(metric=index, status=Status.SKIPPED, baseline__in=DECIDED)


def _lost_by(baseline: Run, index: int, pairing: Pairing) -> dict[str, str]:
    """The last known letters of the cases that it, or a baseline before it, lost. Latest first."""
    tally = baseline.tallies[index]
    rows = baseline.absent_cases.filter(metric=tally.metric.key)
    absent = orjson.loads(rows.values_list("last_known", flat=True).first() or "{}")
    if not (tally.lost_cases and tally.skipped):
        return dict(absent)
    return {
        pairing.earlier_ids[at]: chr(PASSED if status == Status.PASS else FAILED)
        for at, status in _newly_skipped(baseline, index).values_list("position", "baseline")
    } | dict(absent)


def _come_back(
    lost: dict[str, str], metric: Metric, dataset: Dataset, pairing: Pairing
) -> list[tuple[int, str]]:
    """Their positions and ids. One that is still skipped is not back, or it would be lost anew."""
    present = [at for at, case_id in enumerate(pairing.ids) if case_id in lost] if lost else []
    return [
        (at, case.id)
        for start in range(0, len(present), STEP)
        for at, case in load_cases(dataset.pk, present[start : start + STEP]).items()
        if not all(_skips(rule, metric, case) for rule in metric.rules)
    ]


def _skips(rule: Rule, metric: Metric, case: Case) -> bool:
    if rule.tags and set(rule.tags).isdisjoint(case.tags):
        return True
    by_default = rule.if_blank is None and rule.check and rule.check.has_column_parameters
    may_skip = bool(by_default or rule.if_blank == "skip")
    return may_skip and any(map(case.is_blank, metric.columns_needed(rule)))


def _positions(dataset_id: int, tag: str) -> list[int]:
    return list(tagged(dataset_id, tag).values_list("position", flat=True))


class Loss(NamedTuple):
    """The cases of one metric that the baseline decided, and that are now absent or skipped."""

    metric: str
    total: int
    ids: list[str]
    """The absent ones first."""

    @property
    def unnamed(self) -> int:
        return self.total - len(self.ids)


def losses_of(run: Run, most: int | None = None, metrics: int | None = None) -> list[Loss]:
    """For each metric that lost a case, or the first `metrics`. Each names at most `most` cases."""
    losses = []
    losing = [(index, tally) for index, tally in enumerate(run.tallies) if tally.lost_cases]
    for index, tally in losing[:metrics]:
        key = tally.metric.key
        stored = run.absent_cases.filter(metric=key).values_list("ids", flat=True).first()
        absent = orjson.loads(stored or "[]")[:most]
        room = min(tally.lost_cases, most or tally.lost_cases) - len(absent)
        positions = _newly_skipped(run, index).order_by("position").values("position")[:room]
        cases = run.dataset.cases.filter(position__in=positions).order_by("position")
        skipped = list(cases.values_list("key", flat=True)) if room else []
        losses.append(Loss(key, tally.lost_cases, absent + skipped))
    return losses


def metrics_lost_by_case(run: Run) -> dict[str, list[str]]:
    lost: dict[str, list[str]] = {}
    for loss in losses_of(run):
        for case_id in loss.ids:
            lost.setdefault(case_id, []).append(loss.metric)
    return lost
