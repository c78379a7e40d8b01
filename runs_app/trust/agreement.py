"""Agreement with people's labels, without the bias of reviewers who look mostly at failures."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine import agreement
from rubrics_app.engine.agreement import (
    EXAMPLE,
    FAIL,
    LABELS,
    PASS,
    STATISTICS,
    UNDECIDED,
    VERDICTS,
    Estimate,
    Group,
)
from rubrics_app.engine.scoring.tally import Tally

from ..models import Run
from .judged_results import IMPORTED, Origin, ResultKind, count_kinds, tallied

FEWEST_LABELS = 20
FEWEST_OF_A_KIND = 5
FEWEST_DRAWN = {FAIL: 5, PASS: 10, UNDECIDED: 1}
# With this share of a stratum labelled, it matters little how those were chosen.
NEARLY_ALL = 0.9


Data = dict[str, Any]


class LabelSource(StrEnum):
    IMPORTED = "imported"
    ALL = "all"


@dataclass
class Measure:
    """One judge, or with None the votes together, against the labels of one metric."""

    kinds: Counter[ResultKind]
    judge: int | None
    source: LabelSource

    @classmethod
    def best(cls, kinds: Counter[ResultKind], judge: int | None) -> "Measure":
        """Imported labels were chosen blind to the verdicts, so enough of them stand alone."""
        imported, every = (
            cls(kinds, judge, LabelSource.IMPORTED),
            cls(kinds, judge, LabelSource.ALL),
        )
        return every if imported.shortfall and every.labelled > imported.labelled else imported

    def count(self, *origins: Origin, stratum: str | None = None) -> Counter[tuple[str, str]]:
        """By label and verdict. A stratum is the run's own verdict, which reviewers went by."""
        counts: Counter[tuple[str, str]] = Counter()
        for kind, count in self.kinds.items():
            if kind.origin in origins and stratum in (None, kind.verdict(None)):
                counts[kind.label, kind.verdict(self.judge)] += count
        return counts

    @cached_property
    def cells(self) -> Counter[tuple[str, str]]:
        reviewed = (Origin.DRAWN, Origin.PICKED) if self.source is LabelSource.ALL else ()
        return self.count(*IMPORTED, *reviewed)

    @property
    def labelled(self) -> int:
        return self.cells.total()

    @cached_property
    def _strata(self) -> dict[str, list[Group] | None]:
        return {s: self._stratum(s) for s in (VERDICTS if self.source is LabelSource.ALL else ())}

    def _stratum(self, stratum: str) -> list[Group] | None:
        """Its reviewed cases, weighted to stand for the unreviewed too. None if they cannot."""
        drawn, picked, unseen = (
            self.count(origin, stratum=stratum)
            for origin in (Origin.DRAWN, Origin.PICKED, Origin.NONE)
        )
        seen, rest = drawn + picked, unseen.total()
        if drawn.total() >= FEWEST_DRAWN[stratum]:
            weight = 1 + rest / drawn.total()
            return agreement.groups_of(drawn, weight) + agreement.groups_of(picked)
        if seen.total() >= NEARLY_ALL * (seen.total() + rest):
            return agreement.groups_of(seen, 1 + rest / max(1, seen.total()))
        return None

    @cached_property
    def groups(self) -> list[Group]:
        reviewed = [group for groups in self._strata.values() for group in groups or ()]
        return agreement.groups_of(self.count(*IMPORTED)) + reviewed

    @property
    def is_weighted(self) -> bool:
        return any(group.weight != 1 for group in self.groups)

    @cached_property
    def unsampled(self) -> list[str]:
        return [stratum for stratum, groups in self._strata.items() if groups is None]

    @cached_property
    def shortfall(self) -> str:
        """Why there is not a full set of figures, and what to do about it."""
        if self.labelled < FEWEST_LABELS:
            text = _("Too few labels for a figure: %(count)s of the %(needed)s needed.")
            return text % {"count": self.labelled, "needed": FEWEST_LABELS}
        if self.unsampled:
            stratum = PASS if PASS in self.unsampled else self.unsampled[0]
            drawn = self.count(Origin.DRAWN, stratum=stratum).total()
            return _lacking(stratum) % {"count": drawn, "needed": FEWEST_DRAWN[stratum]}
        for label in LABELS:
            if (count := agreement.labelled_as(self.cells, label)) < FEWEST_OF_A_KIND:
                text = _(
                    "Too few cases are labelled %(label)s: %(count)s of the %(needed)s needed."
                )
                return text % {"label": label, "count": count, "needed": FEWEST_OF_A_KIND}
        return ""

    def figure(self, name: str) -> Estimate | None:
        is_known = self._has_precision if name == "precision" else not self.shortfall
        return agreement.estimate(agreement.STATISTICS[name], self.groups) if is_known else None

    @property
    def _has_precision(self) -> bool:
        """It needs only the strata in which this judge failed something."""
        failed_in = {k.verdict(None) for k in self.kinds if k.verdict(self.judge) == FAIL}
        return (
            self.labelled >= FEWEST_LABELS
            and agreement.judged_as(self.cells, FAIL) >= FEWEST_OF_A_KIND
            and failed_in.isdisjoint(self.unsampled)
        )

    def baseline(self, verdict: str, name: str) -> float | None:
        if self.shortfall:
            return None
        return agreement.STATISTICS[name](agreement.always(verdict, self.groups))


def _lacking(stratum: str) -> str:
    return {
        PASS: _(
            "Reviewers see mostly failures, so recall and the figures built on it wait for a "
            "random sample of passes: %(count)s of the %(needed)s needed are reviewed."
        ),
        FAIL: _("Review more of this run's failures: %(count)s of the %(needed)s needed."),
        UNDECIDED: _("Settle some of this run's undecided results, so that they count too."),
    }[stratum]


def agreement_data(run: Run, metric_key: str) -> Data | None:
    """For the verdicts that the run's votes gave together. None without labels."""
    tally = run.tally(metric_key)
    data = measure_data(Measure.best(count_kinds(run, tally), None), tally) if run.judges else None
    return data if data and (data["labelled"] or any(data["left_out"].values())) else None


def measure_data(measure: Measure, tally: Tally) -> Data:
    figures = {name: measure.figure(name) for name in STATISTICS}
    return {
        "labelled": measure.labelled,
        **{name: figure and figure.value for name, figure in figures.items()},
        "intervals": {name: f and [f.low, f.high] for name, f in figures.items()},
        "shortfall": measure.shortfall,
        "source": measure.source.value,
        "weighted": measure.is_weighted,
        "labels": {
            "imported": measure.count(*IMPORTED).total(),
            "corrected": measure.count(Origin.CORRECTED).total(),
            "from_review": measure.count(Origin.DRAWN, Origin.PICKED).total(),
            "random_passes": measure.count(Origin.DRAWN, stratum="PASS").total(),
        },
        "left_out": _left_out(tally),
        "confusion": {
            label: {verdict: measure.cells[label, verdict] for verdict in VERDICTS}
            for label in LABELS
        },
        "baselines": {
            f"always_{verdict.lower()}": {n: measure.baseline(verdict, n) for n in STATISTICS}
            for verdict in LABELS
        },
    }


def _left_out(tally: Tally) -> dict[str, int]:
    judged = list(tallied(tally))
    imported = sum(tally.labelled(label) for label in LABELS)
    return {
        "shown_the_answer": sum(count for kind, count in judged if kind.label == EXAMPLE),
        "decided_by_code": imported - sum(count for kind, count in judged if kind.label in LABELS),
    }
