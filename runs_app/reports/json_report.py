"""The JSON report and the scorecards in JSON Lines, written a few cases at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.llm.endpoint import describe_adjustment
from rubrics_app.engine.scoring.correction import CorrectedRate
from rubrics_app.engine.scoring.explanation import Explanation
from rubrics_app.engine.scoring.gate import GateResult
from rubrics_app.engine.scoring.tally import Range, Tally

from ..datasets.export import case_lines
from ..models import Run
from ..results.answers import answered_cases
from ..results.baseline_records import losses_of, metrics_lost_by_case
from ..results.explanation import ExplainedCase, ExplainedResult, Violation, rendered_cases
from ..trust.agreement import agreement_data
from ..trust.corrected import corrected_data, corrected_rates
from ..trust.stability import JudgeStability, stability_by_judge
from .examples import rationale
from .wording import warnings

LINES_IN_A_CHUNK = 100

# JSON allows these raw, but many readers break a line at them.
_LINE_BREAKS = {each.encode(): rb"\u%04x" % ord(each) for each in "\x85\u2028\u2029"}

Scored = tuple[int | None, str]

Data = dict[str, Any]

_USAGE = ("calls", "cached", "invalid_attempts", "prompt_tokens", "completion_tokens")
_PENDING: Data = {
    "final_status": "PENDING",
    "score": None,
    "judge_rationale": "",
    "attempts": 0,
    "flipped": False,
    "overruled": False,
    "violations": [],
}


def json_lines(objects: Iterator[object], separator: bytes) -> Iterator[bytes]:
    """Chunks of several objects each, with the separator between a chunk's objects."""
    while chunk := separator.join(map(orjson.dumps, islice(objects, LINES_IN_A_CHUNK))):
        for raw, escaped in _LINE_BREAKS.items():
            chunk = chunk.replace(raw, escaped)
        yield chunk


def answers(run: Run) -> Iterator[bytes]:
    """A file of cases, which can be judged again."""
    return case_lines(run.dataset, answered_cases(run))


def scorecards(run: Run) -> Iterator[bytes]:
    cards = _scorecards(run)
    if sample := run.dataset.sample:
        cards = (card | {"sample": sample} for card in cards)
    return (lines + b"\n" for lines in json_lines(cards, b"\n"))


def _scorecards(run: Run) -> Iterator[Data]:
    keys, lost = list(run.rubric.by_key), metrics_lost_by_case(run)
    for case, results in rendered_cases(run, _scored):
        yield _scorecard(keys, case.id, results, lost.pop(case.id, None))
    absent: list[Scored] = [(None, "The baseline has this case, and this run lacks it.")]
    for case_id, metrics in lost.items():
        yield _scorecard(keys, case_id, absent * len(keys), metrics)


def _scored(result: ExplainedResult | None) -> Scored:
    return (result.summary.score, rationale(result)) if result else (None, "Not judged yet.")


def _scorecard(
    keys: list[str], case_id: str, results: list[Scored], lost: list[str] | None
) -> Data:
    named = list(zip(keys, results, strict=True))
    card = {
        "test_trace_id": case_id,
        "evaluation_metrics": {f"{key}_score": score for key, (score, _why) in named},
        "judge_rationale": "\n".join(f"{key}: {why}" for key, (_score, why) in named),
    }
    return card | {"lost": lost} if lost else card


def json_report(run: Run) -> Iterator[bytes]:
    data = run_data(run, corrected_rates(run))
    data["warnings"] = warnings(run)
    lost = {loss.metric: loss.ids for loss in losses_of(run)}
    for key, metric in data["metrics"].items():
        if run.has_baseline:
            metric["lost_cases"] = lost.get(key, [])
        if agreement := agreement_data(run, key):
            metric["agreement"] = agreement
    yield orjson.dumps(data)[:-1] + b',"cases":['
    keys = list(run.rubric.by_key)
    cases = (_case_data(keys, *each) for each in rendered_cases(run, result_data))
    for number, lines in enumerate(json_lines(cases, b",\n")):
        yield (b",\n" if number else b"\n") + lines
    yield b"\n]}\n"


def run_data(run: Run, corrected: dict[str, CorrectedRate]) -> Data:
    gate_result = run.gate_result()
    metrics = {tally.metric.key: _metric_data(run, tally, gate_result) for tally in run.tallies}
    for key, rate in corrected.items():
        metrics[key]["corrected_pass_rate"] = corrected_data(rate)
    return {
        "run": run.pk if run.is_in_history else None,
        "name": run.name,
        "state": run.state,
        "cause": run.cause,
        "gate": gate_result.level,
        "reasons": gate_result.sentences,
        "gate_before_review": run.gate_result(before_review=True).level,
        "exit_code": run.exit_code,
        "rubric": {"name": run.rubric.name, "version": run.version and run.version.number},
        "dataset": {
            "name": run.dataset.name,
            "version": run.given_dataset.version,
            "cases": run.size,
        },
        "sample": run.dataset.sample,
        "baseline": run.baseline_id,
        "accepted": run.accepted,
        "labels": {label.key: label.value for label in run.labels.all()},
        "judge": {
            **_usage_data(run),
            "models": [endpoint.model for endpoint in run.endpoints],
            "adjustments": [describe_adjustment(code) for code in run.adjustments],
        },
        "second_opinion": _second_opinion_data(run),
        "target": _target_data(run),
        "metrics": metrics,
    }


def _second_opinion_data(run: Run) -> Data | None:
    """Its calls and cost are also part of the judge's."""
    if not run.second_judge:
        return None
    return {
        "model": run.second_judge["model"],
        "overruled": sum(tally.overruled for tally in run.tallies),
        **_usage_data(run, judge=len(run.judges)),
    }


def _target_data(run: Run) -> Data | None:
    """A file's own figures have no name."""
    if not (run.target or run.figures):
        return None
    return {"name": run.target and run.target.name, **(run.figures or {})}


def _usage_data(run: Run, metric_key: str | None = None, judge: int | None = None) -> Data:
    used = run.usage_of(metric_key, judge)
    return {**{name: used[name] for name in _USAGE}, "cost": run.whole_cost(metric_key, judge)}


def _metric_data(run: Run, tally: Tally, gate_result: GateResult) -> Data:
    key = tally.metric.key
    canaries = [canary for canary in run.canaries if canary.guards(tally.metric)]
    by_tag = {tag: _figures(run, each, gate_result) for tag, each in tally.by_tag.items()}
    return {
        **_figures(run, tally, gate_result),
        **({"by_tag": by_tag} if by_tag else {}),
        **(_stability_data(run, tally) if run.votes_asked > 1 else {}),
        **({"overruled": tally.overruled} if run.second_judge else {}),
        "canaries": [{"rule": canary.rule, "state": canary.state} for canary in canaries],
        "judge": _usage_data(run, key),
    }


def _figures(run: Run, tally: Tally, gate_result: GateResult) -> Data:
    data = {
        **{status.lower(): tally.count(status) for status in Status},
        "pending": tally.pending,
        "pass_rate": _worst(tally.pass_rate),
        "pass_rate_range": _ends(tally.pass_rate),
        "mean_score": _worst(tally.mean_score),
        "mean_score_range": _ends(tally.mean_score),
        "gate": gate_result.on(tally.metric.key, tally.tag).level,
    }
    if run.has_baseline:
        data |= {"regressed": tally.regressed, "lost": tally.lost_cases}
    if tally.tests_the_drop:
        p_value = tally.drop_p_value
        data |= {"drop_p_value": _worst(p_value), "drop_p_value_range": _ends(p_value)}
    return data


def _stability_data(run: Run, tally: Tally) -> Data:
    return {
        "stability": JudgeStability(run, tally, None).share,
        "stability_by_judge": [each.share for each in stability_by_judge(run, tally)],
    }


def _worst(figure: Range | None) -> float | None:
    return figure and float(figure.worst)


def _ends(figure: Range | None) -> list[float] | None:
    return figure and [float(figure.worst), float(figure.best)]


def case_data(run: Run, explained: ExplainedCase) -> Data:
    return _case_data(run.rubric.by_key, explained.case, map(result_data, explained.results))


def _case_data(keys: Iterable[str], case: Case, results: Iterable[Data]) -> Data:
    return {"test_trace_id": case.id, "evaluation_metrics": dict(zip(keys, results, strict=True))}


def result_data(result: ExplainedResult | None) -> Data:
    if result is None:
        return _PENDING
    summary, explanation = result.summary, result.explanation
    verdict = explanation.verdict
    data: Data = {
        "final_status": summary.status,
        "score": summary.score,
        "judge_rationale": rationale(result),
        "attempts": len(verdict.attempts) if verdict else 0,
        "flipped": summary.flipped,
        "overruled": summary.overruled,
        "fired": result.fired_rules,
        "violations": [_violation_data(result, each) for each in result.violations],
    }
    if opinions := explanation.opinions:
        data["first_opinion"], data["second_opinion"] = map(_opinion_data, opinions)
    if summary.baseline:
        data["baseline_status"] = summary.baseline
    if summary.is_regressed:
        data["regressed"] = True
    if verdict and (reasons := [p.reason for a in verdict.attempts for p in a.problems]):
        data["invalid_reasons"] = reasons
    if decision := result.decision:
        data["review"] = {
            "state": summary.review,
            "judged_status": summary.judged_status,
            "judged_rationale": explanation.rationale,
            "carried": summary.carried,
            "author": decision.author and decision.author.get_username(),
            "note": decision.note,
        }
    return data


def _opinion_data(opinion: Explanation) -> Data:
    spans = (quote.span for step in opinion.fired_steps for quote in step.quotes)
    return {
        "status": opinion.outcome.status,
        "score": opinion.outcome.score,
        "judge_rationale": opinion.rationale,
        "quotes": [opinion.case.output[start:end] for start, end in spans],
    }


def _violation_data(result: ExplainedResult, violation: Violation) -> Data:
    case, (start, end) = result.case, violation.span
    data = {"rule": violation.rule, "violation_quote": case.output[start:end]}
    if violation.source and violation.against:
        data["source_quote"] = case.text(violation.against)[slice(*violation.source)]
    turns = {"turn": result.turn_of(violation.span)}
    if violation.source and violation.against:
        turns["source_turn"] = result.turn_of(violation.source, violation.against)
    known = {name: turn for name, turn in turns.items() if turn is not None}
    return {**data, "start": start, "end": end, **known}
