"""What the terminal's summary and the Markdown report both say, before either styles it."""

from collections.abc import Callable, Iterator
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from rubrics_app.engine.figures import chance, duration, money, number, percent, percent_span, span
from rubrics_app.engine.llm.endpoint import describe_adjustment
from rubrics_app.engine.scoring.gate import GateResult, Level
from rubrics_app.engine.scoring.tally import Tally

from ..datasets.reading.records import sample_note
from ..models import Run, State
from ..results.baseline_records import losses_of
from ..trust.corrected import corrected_rates
from ..trust.self_preference import self_preference_warnings
from .masking import PublishedIds, masked, pii_checks

COLUMNS = ["pass rate", "mean", "pass", "fail", "undecided", "skipped"]
LOST_CASES_NAMED = 10


def published_gate_result(run: Run) -> GateResult:
    """A reason may quote an endpoint, and the endpoint a case."""
    checks, reasons = pii_checks(run.rubric), run.gate_result().reasons
    return GateResult([each._replace(text=masked(each.text, checks)) for each in reasons])


def headline(run: Run, level: Level) -> str:
    of_a_sample = {
        Level.PASS: _("This sample meets the gate"),
        Level.WARN: _("This sample meets the gate, with warnings"),
        Level.INCONCLUSIVE: _("This sample is not shown to meet the gate"),
        Level.BLOCK: _("This sample fails the gate"),
    }
    of_a_release = {
        Level.PASS: _("This can ship"),
        Level.WARN: _("This can ship, with warnings"),
        Level.INCONCLUSIVE: _("Not shown to be safe to ship"),
        Level.BLOCK: _("Do not ship"),
    }
    return (of_a_sample if run.dataset.sample else of_a_release)[level]


def subject(run: Run) -> str:
    version = f"@{run.version.number}" if run.version else " (unpublished)"
    target = f", answered by {run.target.name}" if run.target else ""
    if not run.is_in_history:
        return f"{run.rubric.name}{version if run.version else ''}{target}"
    cases = f"the sample {run.dataset}" if run.dataset.sample else run.dataset
    return f"{run.rubric.name}{version} on {cases}{target}"


def sample(run: Run, quoted: Callable[[str], str] = str) -> str:
    """What was left out, if the run is of a sample. A condition may hold a person's address."""
    if not (drawn := run.dataset.sample):
        return ""
    where = [quoted(masked(each, pii_checks(run.rubric))) for each in drawn["where"]]
    with translation.override("en"):
        return sample_note(drawn | {"where": where})


def link(run: Run, page: str, *arguments: int, **query: str) -> str:
    """To one of the run's pages. Empty where the site's address is not known, or it has none."""
    if not (settings.PUBLIC_URL and run.is_in_history):
        return ""
    return settings.PUBLIC_URL + reverse(page, args=[run.pk, *arguments], query=query)


def size(run: Run) -> str:
    return _counted(run.size, "case")


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def figures(tally: Tally) -> list[str]:
    """The cells under COLUMNS. Undecided results make a figure a range."""
    rate, mean = tally.pass_rate, tally.mean_score
    top = tally.metric.top_score
    shares = [percent_span(rate) or "-", span(mean, lambda end: number(end, top)) if mean else "-"]
    amounts = tally.passed, tally.failed, tally.undecided + tally.pending, tally.skipped
    return [*shares, *(f"{amount:,}" for amount in amounts)]


def closer_figures(
    run: Run, gate_result: GateResult, quoted: Callable[[str], str]
) -> Iterator[str]:
    """What the table has no column for: the gate's tags, a drop's p and a corrected rate."""
    for key, rate in corrected_rates(run).items():
        more = f"; about {rate.reviews_to_halve:,} more reviews would halve the interval"
        yield (
            f"{quoted(key)}: pass rate {percent_span(run.tally(key).pass_rate)}, corrected for the "
            f"judge's errors {percent(rate.value)} (95% interval {percent_span(rate.interval)})"
            + (more if rate.reviews_to_halve else "")
        )
    for tally in (part for each in run.tallies for part in each.parts):
        key, facts = tally.metric.key, []
        if tally.tag:
            facts += [
                gate_result.on(key, tally.tag).level,
                f"{tally.passed:,} of {tally.counted:,} passed",
                *([f"{tally.regressed:,} regressed"] if run.has_baseline else []),
            ]
        if tally.tests_the_drop and tally.drop_p_value:
            facts.append(f"p of the drop {span(tally.drop_p_value, chance)}")
        if facts:
            tagged = f", tag {quoted(tally.tag)}" if tally.tag else ""
            yield f"{quoted(key)}{tagged}: {', '.join(facts)}"


def remarks(run: Run, quoted: Callable[[str], str] = str) -> Iterator[str]:
    if run.dataset.sample:
        yield sample(run, quoted)
    if (unreviewed := run.gate_result(before_review=True).level) != run.gate_result().level:
        yield f"Without reviewers' decisions it would be {unreviewed}."
    if run.state == State.STOPPED:
        yield "It stopped as soon as BLOCK was certain."
    if run.baseline_id and not any(tally.regressions for tally in run.tallies):
        yield f"No result can be compared with baseline run {run.baseline_id}."
    elif run.baseline_id:
        fixed = sum(tally.fixed for tally in run.tallies)
        regressed = sum(tally.regressed for tally in run.tallies)
        yield f"Against baseline run {run.baseline_id}: {regressed:,} regressed, {fixed:,} fixed."
    if keys := ", ".join(run.dataset.metrics_on_last_reply(run.rubric)):
        yield f"Only the last reply of each chat is tested by {keys}."
    if run.accepted:
        yield "It was accepted as a baseline for its labels."


def losses(run: Run, quoted: Callable[[str], str] = str) -> dict[str, str]:
    """By metric, a sentence that names the first of its lost cases."""
    if not (lost := losses_of(run, LOST_CASES_NAMED)):
        return {}
    renamed, sentences = PublishedIds(*filter(None, [run.baseline, run])), {}
    for loss in lost:
        ids = ", ".join(quoted(renamed.of(key)) for key in loss.ids)
        more = f" and {loss.unnamed:,} more" if loss.unnamed else ""
        opening = (
            f"Lost from {quoted(loss.metric)} (decided in the baseline, now absent or skipped)"
        )
        sentences[loss.metric] = f"{opening}: {ids}{more}"
    return sentences


def warnings(run: Run) -> list[str]:
    return list(self_preference_warnings(run.dataset, run.endpoints))


def _target_usage(figures: dict[str, Any]) -> Iterator[str]:
    yield _counted(figures["answers"], "answer")
    if figures["failed"]:
        yield f"{figures['failed']:,} failed"
    if figures["timed"]:
        yield f"median latency {duration(figures['median_ms'])}"
        yield f"95th percentile {duration(figures['p95_ms'])}"
    if tokens := (figures["prompt_tokens"] or 0) + (figures["completion_tokens"] or 0):
        yield f"{tokens:,} tokens"
    if figures["cost"] is not None:
        yield f"cost {money(figures['cost'])}"


def usage(run: Run) -> Iterator[str]:
    if run.figures:
        yield f"Target: {', '.join(_target_usage(run.figures))}"
    if not run.judges:
        return
    used = run.usage_of()
    tokens = used["prompt_tokens"] + used["completion_tokens"]
    cost = f", cost {number(run.cost, 0)}" if run.cost and run.is_priced else ""
    yield (
        f"Judge: {_counted(used['calls'], 'call')}, {used['cached']:,} cached, "
        f"{_counted(used['invalid_attempts'], 'invalid attempt')}, {tokens:,} tokens{cost}"
    )
    if run.second_judge:
        asked = run.usage_of(judge=len(run.judges))
        overruled = sum(tally.overruled for tally in run.tallies)
        yield (
            f"Second opinion: {overruled:,} overruled; of the above, "
            f"{_counted(asked['calls'], 'call')} and {asked['cached']:,} cached, "
            f"{asked['errors']:,} unanswered"
        )
    if run.combined:
        from ..trust.savings import tokens_saved

        if saved := tokens_saved(run):
            yield f"Combining the metrics saved about {saved:,} tokens."
    yield from (describe_adjustment(code) for code in run.adjustments)
