"""The one filter over a run's results, for pages and the API.

A case matches when one of its results meets every condition. The tallies say beforehand which
metrics and statuses can hold a match, so a rare one is read from an index instead of scanned for.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from functools import reduce
from operator import or_
from typing import Any
from urllib.parse import urlencode

from django.db.models import Exists, F, Min, OuterRef, Q, QuerySet
from django.db.models.lookups import GreaterThan
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import UNDECIDED, Status
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import ReviewState

from ..datasets.cases import Page, find_page, tagged
from ..models import Result, Run

PENDING = "PENDING"
STATUSES: dict[str, Collection[str]] = {s.value: [s] for s in Status} | {"UNDECIDED": UNDECIDED}
REVIEWS = ("none", *(state.value for state in ReviewState if state), "carried")
DOUBTS = ("flipped", "split", "overruled")
CHANGES = ("regressed", "fixed")
# Of a failure. `ResultSummary.is_regressed` says the same of one that has been loaded.
IS_NEW = Q(baseline=Status.PASS) | Q(GreaterThan(F("fired").bitand(F("unfired")), 0))
# Up to this many rows are quicker to fetch and sort than to come across in case order.
FEW = 20_000
LONGEST_VALUE = 500


def _parameter(meaning: str) -> Any:
    return field(default="", metadata={"meaning": meaning})


@dataclass(frozen=True)
class ResultFilter:
    """The API's reference shows each parameter's meaning."""

    metric: str = _parameter("A metric's key.")
    status: str = _parameter("After review. Also UNDECIDED for INVALID or ERROR, and PENDING.")
    score: str = _parameter("A whole number.")
    score_below: str = _parameter("A whole number.")
    rule: str = _parameter("A rule that fired.")
    tag: str = _parameter("One of the case's tags.")
    review: str = _parameter(f"One of: {', '.join(REVIEWS)}.")
    judged: str = _parameter("The status before any review.")
    baseline: str = _parameter("The status in the run's baseline: PASS or FAIL.")
    change: str = _parameter("`regressed` or `fixed`, since the run's baseline.")
    label: str = _parameter("The case's label for the metric: PASS or FAIL.")
    panel: str = _parameter(
        "The first letter of each judge's own status, as in PF. ? is any; commas part alternatives."
    )
    doubt: str = _parameter(f"One of: {', '.join(DOUBTS)}.")
    unstable: str = _parameter("A rule on which votes differ.")
    unsteady: str = _parameter(
        "On a panel, a judge whose repeats differ: its place from 0 or `any`, and optionally :RULE."
    )
    q: str = _parameter("Text in the id or any field. A page may be empty before the last.")

    @classmethod
    def parse(cls, run: Run, parameters: Mapping[str, Any]) -> "ResultFilter":
        """Other parameters are ignored. A value that could never match is an InputError."""
        given = {each.name: str(parameters.get(each.name, "")).strip() for each in fields(cls)}
        in_capitals = ("status", "judged", "baseline", "label", "panel")
        given |= {name: given[name].upper() for name in in_capitals}
        given |= {name: given[name].casefold() for name in ("tag", "review", "doubt", "change")}
        metrics = [m for m in run.rubric.metrics if given["metric"] in ("", m.key)]
        rules = dict.fromkeys(rule.key for metric in metrics for rule in metric.rules)
        allowed: dict[str, Collection[str]] = {
            "metric": run.rubric.by_key,
            "status": [*STATUSES, PENDING],
            "rule": rules,
            "review": REVIEWS,
            "judged": STATUSES,
            "baseline": ["PASS", "FAIL"],
            "change": CHANGES,
            "label": ["PASS", "FAIL"],
            "doubt": DOUBTS,
            "unstable": rules,
        }
        for name, value in given.items():
            _check(name, value, allowed.get(name))
        return cls(**given)

    @property
    def parameters(self) -> dict[str, str]:
        return {name: value for name, value in vars(self).items() if value}

    @property
    def query(self) -> str:
        return urlencode(self.parameters)

    @property
    def is_about_results(self) -> bool:
        return bool(self.parameters.keys() - {"metric", "tag", "q"})

    def results(self, run: Run, among: Collection[str] = ()) -> QuerySet[Result]:
        """All but the search, which `page` applies. A pending result has no row.

        `among` narrows them to these metrics.
        """
        possible = self._possible_counts(run, among)
        if not possible:
            return run.results.none()
        tallies = run.tallies
        results = run.results.filter(
            reduce(or_, (self._on_metric(index, tallies[index]) for index in possible)),
            self._on_any_metric(),
            metric__in=list(possible),
            status__in={status for statuses in possible.values() for status in statuses},
        )
        return self._with_tag(run, results)

    def candidates(self, run: Run) -> QuerySet[Any, Any]:
        """Rows with the `position` of each case that matches, the search apart."""
        cases = run.dataset.cases.all()
        if self.status == PENDING:
            return self._with_tag(run, self._pending(run))
        if not self.is_about_results:
            return tagged(run.dataset_id, self.tag) if self.tag else cases
        sizes = [size for counts in self._possible_counts(run).values() for size in counts.values()]
        if len(sizes) > 1 and sum(sizes) <= FEW:
            return cases.filter(position__in=self.results(run).values("position"))
        return self.results(run)

    def page(self, run: Run, *, after: int = -1, limit: int) -> Page:
        """The positions of the next cases that match, search included. See `find_page`."""
        candidates = self.candidates(run)
        return find_page(run.dataset_id, candidates, text=self.q, after=after, limit=limit)

    def _possible_counts(self, run: Run, among: Collection[str] = ()) -> dict[int, dict[str, int]]:
        """For each metric that may hold a match, its results in each status that may."""
        possible = {
            index: {str(s): tally.count(s) for s in self._statuses(tally) if tally.count(s)}
            for index, tally in enumerate(run.tallies)
            if self.metric in ("", tally.metric.key) and self._is_counted_in(tally)
            if not among or tally.metric.key in among
        }
        return {index: counts for index, counts in possible.items() if counts}

    def _is_counted_in(self, tally: Tally) -> bool:
        rules = {rule.key: rule for rule in tally.metric.rules}
        judge, _colon, unsteady_rule = self.unsteady.partition(":")
        if any(key and key not in rules for key in (self.rule, self.unstable, unsteady_rule)):
            return False
        place = int(judge) if judge.isdecimal() else None
        judged = STATUSES.get(self.judged, Status)
        return bool(
            (not self.score or tally.scored(int(self.score)))
            and (not self.rule or tally.fired(rules[self.rule]))
            and (not self.unstable or tally.split(rules[self.unstable]))
            and (not self.unsteady or tally.unsteady(place, rules.get(unsteady_rule)))
            and (not self.doubt or _doubted(tally, self.doubt))
            and (self.review in ("", "none") or self._reviewed_in(tally))
            and (not self.label or tally.labelled(self.label, judged))
            and (not self.judged or tally.before_review().count(*judged))
            and (not self.panel or self._panels(tally))
        )

    def _reviewed_in(self, tally: Tally) -> int:
        return tally.carried if self.review == "carried" else tally.reviewed(self.review)

    def _statuses(self, tally: Tally) -> set[str]:
        metric = tally.metric
        possible = set(STATUSES.get(self.status, ()) if self.status else Status)
        if self.score:
            possible &= {Status.PASS if int(self.score) >= metric.passing_score else Status.FAIL}
        if self.score_below:
            scores = (s for s in range(int(self.score_below)) if tally.scored(s))
            possible &= {Status.PASS if s >= metric.passing_score else Status.FAIL for s in scores}
        if self.baseline:
            possible = {each for each in possible if tally.paired(self.baseline, each)}
        if self.change == "regressed":
            possible &= {Status.FAIL} if tally.regressed else set()
        if self.change == "fixed":
            possible &= {Status.PASS} if tally.fixed else set()
        if self.rule and metric.rule(self.rule).score < metric.passing_score:
            possible -= {Status.PASS}
        if self.judged and not tally.reviewed(*ReviewState):
            possible &= set(STATUSES[self.judged])
        return possible

    def _on_metric(self, index: int, tally: Tally) -> Q:
        condition = Q(metric=index)
        keys = [rule.key for rule in tally.metric.rules]
        for column, key in ("fired", self.rule), ("unstable", self.unstable):
            if key:
                condition &= Q(GreaterThan(F(column).bitand(1 << keys.index(key)), 0))
        return condition & Q(panel__in=self._panels(tally)) if self.panel else condition

    def _on_any_metric(self) -> Q:
        wanted: dict[str, Any] = {}
        if self.score:
            wanted["score"] = int(self.score)
        if self.score_below:
            wanted["score__lt"] = int(self.score_below)
        if self.judged:
            wanted["judged_status__in"] = STATUSES[self.judged]
        if self.baseline:
            wanted["baseline"] = self.baseline
        if self.label:
            wanted |= {"label": self.label, "label__gt": ""}  # The second picks its index.
        if self.doubt:
            wanted[self.doubt] = True
        if self.unsteady:
            wanted["dissent__contains"] = f" flip:{self.unsteady} "
        if self.review == "none":
            wanted["review"] = ""
        elif self.review:
            wanted["decision__isnull"] = False  # This picks its index.
            wanted |= {"carried": True} if self.review == "carried" else {"review": self.review}
        changed = {"regressed": IS_NEW, "fixed": Q(baseline=Status.FAIL)}
        return Q(**wanted) & changed.get(self.change, Q())

    def _panels(self, tally: Tally) -> list[str]:
        patterns = self.panel.split(",")
        return [each for each in tally.panels if any(fnmatchcase(each, p) for p in patterns)]

    def _with_tag(self, run: Run, rows: QuerySet[Any]) -> QuerySet[Any]:
        if not self.tag:
            return rows
        positions = tagged(run.dataset_id, self.tag)
        if run.dataset.tags.get(self.tag, 0) <= FEW:
            return rows.filter(position__in=positions)
        return rows.filter(Exists(positions.filter(position=OuterRef("position"))))

    def _pending(self, run: Run) -> QuerySet[Any]:
        of_case = run.results.filter(position=OuterRef("position"))
        lacking = [
            Q(~Exists(of_case.filter(metric=index)))
            for index, tally in enumerate(run.tallies)
            if tally.pending and self.metric in ("", tally.metric.key)
        ]
        if not lacking or self.parameters.keys() - {"metric", "status", "tag", "q"}:
            return run.dataset.cases.none()
        first = run.chunks.aggregate(start=Min("start"))["start"] or 0
        return run.dataset.cases.filter(reduce(or_, lacking), position__gte=first)


def _doubted(tally: Tally, doubt: str) -> int:
    return {"flipped": tally.flipped, "split": tally.split(), "overruled": tally.overruled}[doubt]


def _check(name: str, value: str, allowed: Collection[str] | None) -> None:
    if len(value) > LONGEST_VALUE:
        message = _("The filter “%(name)s” may have at most %(most)s characters.")
        raise InputError(message % {"name": name, "most": LONGEST_VALUE})
    if name in ("score", "score_below") and value and not (value.isdecimal() and len(value) <= 3):
        raise InputError(_("The filter “%(name)s” takes a whole number.") % {"name": name})
    if value and allowed is not None and value not in allowed:
        message = _("The filter “%(name)s” cannot be “%(value)s”. Use one of: %(allowed)s.")
        raise InputError(message % {"name": name, "value": value, "allowed": ", ".join(allowed)})
