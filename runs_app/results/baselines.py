"""Which run a new one is held against, and that run's statuses as they stand at launch."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

import orjson
from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.checks.base import listed
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import DECIDED, Status
from rubrics_app.engine.rubric.model import Metric, Rubric, Rule
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.naming import is_one_line
from rubrics_app.versions import Author

from ..datasets.cases import STEP, load_cases, tagged
from ..datasets.models import Dataset
from ..models import AbsentCases, PinnedBaseline, Result, Run, RunLabel, State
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
_RUNS_IN_A_FETCH = 20
MOST_CASES_REMEMBERED = 100_000


def run_number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else None


def find_run(reference: str, rubric_name: str | None = None) -> Run:
    """A run's number, or KEY=VALUE for the latest run with that label, whatever its state."""
    if not _is_label(reference):
        return _numbered(reference)
    runs = _labelled(reference, rubric_name)
    names = sorted(runs.order_by().values_list("snapshot__rubric__name", flat=True).distinct())
    if len(names) > 1:
        message = _(
            "Runs of several rubrics have the label %(label)s: %(rubrics)s. "
            "Give the run's number, or name a rubric (--rubric, or `rubric` in the API)."
        )
        raise InputError(message % {"label": reference, "rubrics": listed(names)})
    if run := runs.first():
        _check_one_target(run, runs, reference)
        return run
    message = _("No run has the label %(label)s.")
    if rubric_name:
        message = _("No run of “%(rubric)s” has the label %(label)s.")
    raise InputError(message % {"label": reference, "rubric": rubric_name})


def _check_one_target(latest: Run, runs: QuerySet[Run], label: str) -> None:
    """Several targets' runs share their labels, and the last one's gate is not the others'."""
    if not (latest.target and latest.labels.filter(key="target").exists()):
        return
    of_targets = RunLabel.objects.filter(run__in=runs.order_by(), key="target")
    last_runs = of_targets.values_list("value").annotate(last=Max("run")).order_by("last")
    if len(last_runs) > 1:
        message = _(
            "Runs of several targets have the label %(label)s: %(runs)s. Give the run's number."
        )
        named = ", ".join(f"{number} ({name})" for name, number in last_runs)
        raise InputError(message % {"label": label, "runs": named})


def find_baseline(reference: str, rubric_name: str, target_name: str = "") -> Run:
    """A run's number, or KEY=VALUE for the latest finished one that is not held back.

    Where that is one of several targets' runs, a target is held to its own, if it has one.
    """
    if not _is_label(reference):
        return _numbered(reference)
    finished = _labelled(reference, rubric_name).filter(state=State.FINISHED)
    # A nightly sample may carry a release's labels, and must not take its place.
    whole = finished.exclude(dataset__reading__has_key="sample")
    runs = whole if whole.exists() else finished
    if run := _first_not_held_back(runs):
        if target_name and run.labels.filter(key="target").exists():
            own = runs.filter(labels__key="target", labels__value=target_name)
            return _first_not_held_back(own) or run
        return run
    named = {"label": reference, "rubric": rubric_name}
    if latest := finished.first():
        message = _(
            "Every finished run of “%(rubric)s” with the label %(label)s fell short of its own "
            "baseline. Review run %(number)s, or accept it: rubric-oracle accept %(number)s"
        )
        raise InputError(message % (named | {"number": latest.pk}))
    message = _("No finished run of “%(rubric)s” has the label %(label)s.")
    advice = _("Make a first one with --label %(label)s, and no --baseline.")
    raise InputError(f"{message} {advice}" % named)


def _first_not_held_back(runs: QuerySet[Run]) -> Run | None:
    return next((run for run in runs.iterator(_RUNS_IN_A_FETCH) if not run.is_held_back), None)


def _is_label(reference: str) -> bool:
    return "=" in reference and is_one_line(reference)


def _runs() -> QuerySet[Run]:
    return Run.objects.select_related("snapshot", "dataset", "version")


def _numbered(reference: str) -> Run:
    if (number := run_number(reference)) and (run := _runs().filter(pk=number).first()):
        return run
    raise InputError(_("There is no run “%(run)s”.") % {"run": reference})


def _labelled(label: str, rubric_name: str | None) -> QuerySet[Run]:
    """The latest first."""
    key, _sign, value = label.partition("=")
    runs = _runs().filter(is_draft_test=False, labels__key=key, labels__value=value).order_by("-pk")
    if not rubric_name:
        return runs
    if not is_one_line(rubric_name):
        return runs.none()
    return runs.filter(snapshot__rubric__name=rubric_name)


def accept(run: Run, author: Author) -> None:
    """Let the run's labels find it as a baseline, whatever it broke. Its own gate stays."""
    _check_can_be_baseline(run)
    if not run.labels.exists():
        raise InputError(_("This run has no label by which to find it. Pin it instead."))
    Run.objects.filter(pk=run.pk, accepted=None).update(accepted=timezone.now(), accepted_by=author)


def withdraw_acceptance(run: Run) -> None:
    Run.objects.filter(pk=run.pk).update(accepted=None, accepted_by=None)


def _check_can_be_baseline(run: Run) -> None:
    if run.state != State.FINISHED:
        raise InputError(_("Only a finished run can be the baseline."))
    if run.is_draft_test:
        raise InputError(_("A trial of a draft cannot be the baseline."))


def pinned_baseline(rubric_name: str) -> Run | None:
    return Run.objects.filter(pin__rubric__name=rubric_name).first()


def pin(run: Run) -> None:
    _check_can_be_baseline(run)
    PinnedBaseline.objects.update_or_create(rubric=run.snapshot.rubric, defaults={"run": run})


def unpin(run: Run) -> None:
    PinnedBaseline.objects.filter(run=run).delete()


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
