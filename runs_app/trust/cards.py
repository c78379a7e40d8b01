"""A report card: all that one run says about one judge on one metric."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from rubrics_app.engine.agreement import ratio
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import Reason
from rubrics_app.engine.scoring.tally import Tally

from ..models import Action, Run, Vote
from .agreement import FEWEST_LABELS, Data, LabelSource, Measure, measure_data
from .corrected import corrected_data, corrected_rates
from .judged_results import IMPORTED, CaseLabels, case_labels_of, count_kinds
from .self_preference import self_preference
from .spans import VERDICTS_READ, span_overlap
from .stability import JudgeStability, pairs_of

_COUNTS = ("verdicts", "cached", "calls", "attempts", "invalid_attempts", "retried", "recovered")


def conduct_data(used: Counter[str], cost: float | None) -> dict[str, Any]:
    """Of fresh calls. A cached verdict is counted by the run that paid for it."""
    reasons = Counter({reason.value: used[f"reason:{reason}"] for reason in Reason})
    return {
        **{name: used[name] for name in (*_COUNTS, "errors", "prompt_tokens", "completion_tokens")},
        "invalid_share": ratio(used["invalid_attempts"], used["attempts"]),
        "invalid_reasons": dict((+reasons).most_common()),
        "mean_seconds": ratio(used["milliseconds"] / 1000, used["attempts"]),
        "cost": cost,
    }


def invalidations(run: Run, metric_key: str) -> dict[str, int]:
    """By the reviewer's reason. An undone one has given its votes back, and so is not counted."""
    retired = Vote.objects.filter(run=run, position=OuterRef("position"), retired_by=OuterRef("pk"))
    invalidated = run.decisions.filter(Exists(retired), action=Action.INVALIDATE, metric=metric_key)
    return dict(Counter(invalidated.values_list("reason", flat=True)).most_common())


@dataclass(frozen=True)
class CardChoice:
    """Whose card it is."""

    metric: str
    judge: int | None
    """The judge's place in the run. None is all the votes together, after any second opinion."""
    source: LabelSource | None = None

    @classmethod
    def parse(cls, run: Run, parameters: Mapping[str, Any]) -> "CardChoice":
        metrics = judged_metrics(run)
        if not metrics:
            raise InputError(_("Code decided every result of this run, so it has no judge."))
        judges = [str(index) for index in range(len(run.judges))]
        judge = parameter_among(
            parameters, "judge", judges, "0" if len(run.all_judges) == 1 else ""
        )
        source = parameter_among(parameters, "source", list(LabelSource), "")
        return cls(
            parameter_among(parameters, "metric", metrics, metrics[0]),
            int(judge) if judge else None,
            LabelSource(source) if source else None,
        )

    def measure(self, run: Run, case_labels: CaseLabels | None = None) -> Measure:
        kinds = count_kinds(run, run.tally(self.metric), case_labels)
        if self.source:
            return Measure(kinds, self.judge, self.source)
        return Measure.best(kinds, self.judge)


def judged_metrics(run: Run) -> list[str]:
    return [metric.key for metric in run.rubric.metrics if metric.is_judged]


def parameter_among(
    parameters: Mapping[str, Any], name: str, allowed: list[str], default: str
) -> str:
    if (value := parameters.get(name, "")) and value not in allowed:
        message = _("“%(name)s” must be one of: %(allowed)s.")
        raise InputError(message % {"name": name, "allowed": ", ".join(allowed)})
    return value or default


def card_data(run: Run, subject: CardChoice, verdicts_read: int = VERDICTS_READ) -> Data:
    key, judge = subject.metric, subject.judge
    case_labels = case_labels_of(run, key)
    tally, measure = run.tally(key), subject.measure(run, case_labels)
    imported = measure.count(*IMPORTED).total()
    # It corrects the run's own rate, so it says nothing of one judge on a panel.
    corrected = corrected_rates(run).get(key) if judge is None or len(run.judges) == 1 else None
    spans = None
    if imported >= FEWEST_LABELS:
        spans = span_overlap(run, key, judge, case_labels, imported, verdicts_read)
    card = {
        "metric": key,
        "judge": judge,
        "canaries": [
            {"rule": canary.rule, "judge": canary.judge, "state": canary.state, "number": number}
            for number, canary in enumerate(run.canaries, 1)
            if canary.guards(tally.metric)
            and canary.judge is not None
            and judge in (None, canary.judge)
        ],
        "rules_without_canary": [r.key for r in tally.metric.rules if r.text and not r.canaries],
        "agreement": measure_data(measure, tally),
        "pass_rate": float(tally.pass_rate.worst) if tally.pass_rate else None,
        "corrected_pass_rate": corrected_data(corrected) if corrected else None,
        "spans": spans,
        "false_passes": self_preference(run, key, measure, case_labels),
        "conduct": conduct_data(run.usage_of(key, judge), run.whole_cost(key, judge)),
        "flips": tally.flipped,
        "invalidations": invalidations(run, key),
    }
    return {name: plain(part) for name, part in (card | _votes_data(run, tally, judge)).items()}


def _votes_data(run: Run, tally: Tally, judge: int | None) -> Data:
    stability = JudgeStability(run, tally, judge)
    whole = stability.of()
    return {
        "stability": whole.stability,
        "split": whole.flips,
        "rules": stability.rules,
        "pairs": pairs_of(run, tally),
    }


def plain(value: Any) -> Any:
    """Named tuples as objects, which JSON would otherwise write as bare lists."""
    if hasattr(value, "_asdict"):
        return {name: plain(part) for name, part in value._asdict().items()}
    return [plain(part) for part in value] if isinstance(value, list) else value
