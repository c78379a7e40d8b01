"""Agreement with people's labels, as reports, pages and the API give it."""

from typing import Any

from rubrics_app.engine.agreement import LABELS, STATISTICS, VERDICTS
from rubrics_app.engine.labels import EXAMPLE
from rubrics_app.engine.tally import Tally

from ..models import Run
from .labelled import IMPORTED, Origin, count_kinds, tallied
from .measuring import Measure

Data = dict[str, Any]


def agreement_data(run: Run, metric_key: str) -> Data | None:
    """For the verdicts that the run's votes gave together. None without labels."""
    tally = tally_of(run, metric_key)
    data = measure_data(Measure.best(count_kinds(run, tally), None), tally) if run.judges else None
    return data if data and (data["labelled"] or any(data["left_out"].values())) else None


def tally_of(run: Run, metric_key: str) -> Tally:
    return Tally(run.rubric.by_key[metric_key], run.size, run.counts.get(metric_key, {}))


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
    prefixes = tuple(f"label:{label}:" for label in LABELS)
    imported = sum(count for name, count in tally.counts.items() if name.startswith(prefixes))
    return {
        "shown_the_answer": sum(count for kind, count in judged if kind.label == EXAMPLE),
        "decided_by_code": imported - sum(count for kind, count in judged if kind.label in LABELS),
    }
