"""A comparison case by case: JUnit XML for a CI server, and CSV for a spreadsheet."""

from collections.abc import Iterator
from itertools import chain, islice

from rubrics_app.engine.case import Case

from ..datasets.cases import load_cases
from ..datasets.spreadsheets import Cell, csv_chunks
from ..reports.csv_report import result_cells
from ..reports.junit_report import fault_ending, problem_ending, xml_attributes, xml_text
from ..reports.masking import PublishedIds, pii_checks
from ..results.explanation import ExplainedResult, explain_cases
from ..results.storage import chunk_size
from .changes import Change, MetricChange
from .findings import ChangeInWords, caveats_of
from .pairs import Comparison

CSV_HEADER = ["id", "metric", "change", "input", "baseline_output", "output"]
CSV_HEADER += ["status", "score", "quotes", "rationale"]

# A case that cannot have regressed is skipped, so that no failing result shows as a pass.
_SKIPPED_BECAUSE = {
    Change.STILL_FAILING: "It failed in the baseline too.",
    Change.SKIPPED: "No rule applies to it in one of the runs.",
    Change.ADDED: "The baseline does not have it.",
}
# With one of these, finding no regression proves nothing.
_VOIDING_CAVEATS = ("canary", "no_shared_case")
_ENDINGS = {
    Change.STILL_PASSING: "/>\n",
    Change.FIXED: "/>\n",
    Change.UNDECIDED: problem_ending(
        "error", "UNDECIDED", "It is undecided in one of the runs.", ""
    ),
} | {
    change: f"><skipped{xml_attributes(message=why)}/></testcase>\n"
    for change, why in _SKIPPED_BECAUSE.items()
}


def junit_document(comparison: Comparison, _site_url: str) -> Iterator[bytes]:
    """A suite for each shared metric, and a test for each of the run's cases."""
    run, caveats = comparison.run, caveats_of(comparison)
    renamed = PublishedIds(comparison.baseline, run)
    name = f"Run {run.pk} against run {comparison.baseline.pk}"
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites{xml_attributes(name=name)}>\n".encode()
    for metric in comparison.metrics:
        totals = {"tests": run.size, "failures": metric.regressed, "errors": metric.undecided}
        totals["skipped"] = sum(metric.counts[change] for change in _SKIPPED_BECAUSE)
        yield f"<testsuite{xml_attributes(name=metric.key, **totals)}>\n".encode()
        tests = _tests(comparison, metric, renamed)
        while some := "".join(islice(tests, 500)):
            yield some.encode()
        notes = xml_text(
            "\n".join(
                [str(ChangeInWords(comparison, metric)), *(caveat.text for caveat in caveats)]
            )
        )
        yield f"<system-out>{notes}</system-out>\n</testsuite>\n".encode()
    void = [caveat.text for caveat in caveats if caveat.code in _VOIDING_CAVEATS]
    void += [] if comparison.metrics else ["The runs share no metric."]
    if void:
        yield _void_suite(" ".join(void)).encode()
    yield b"</testsuites>\n"


def _void_suite(why: str) -> str:
    suite = xml_attributes(name="(comparison)", tests=1, failures=0, errors=1, skipped=0)
    test = xml_attributes(classname="(comparison)", name="(trustworthy)")
    ending = problem_ending("error", "VOID", why, why)
    return f"<testsuite{suite}>\n<testcase{test}{ending}</testsuite>\n"


def _tests(comparison: Comparison, metric: MetricChange, renamed: PublishedIds) -> Iterator[str]:
    checks = pii_checks(comparison.baseline.rubric, comparison.run.rubric)
    regressed = chain.from_iterable(_batches(comparison, metric, Change.REGRESSED))
    faults = (fault_ending(result, checks) for _position, _case, result in regressed if result)
    for position, case_id in enumerate(comparison.pairing.ids):
        ending = _ENDINGS.get(metric.change_at(position)) or next(faults)
        name = renamed.of(case_id, position)
        yield f"<testcase{xml_attributes(classname=metric.key, name=name)}{ending}"


def csv_document(comparison: Comparison, _site_url: str) -> Iterator[bytes]:
    """A row for each result that regressed, was fixed, or is undecided in either run."""
    rows = (
        row
        for change in (Change.REGRESSED, Change.FIXED, Change.UNDECIDED)
        for metric in comparison.metrics
        for row in _rows(comparison, metric, change)
    )
    return map(str.encode, csv_chunks(CSV_HEADER, rows))


def _rows(comparison: Comparison, metric: MetricChange, change: Change) -> Iterator[list[Cell]]:
    for batch in _batches(comparison, metric, change):
        earlier = [comparison.pairing.earlier_position(position) for position, *_ in batch]
        before = load_cases(comparison.baseline.dataset_id, earlier)
        for (_position, case, result), at in zip(batch, earlier, strict=True):
            texts = case.text("input"), before[at].output, case.output
            yield [case.id, metric.key, change.value, *texts, *result_cells(result)]


def _batches(
    comparison: Comparison, metric: MetricChange, change: Change
) -> Iterator[list[tuple[int, Case, ExplainedResult | None]]]:
    """The run's cases that changed in this way, in file order."""
    run, positions = comparison.run, metric.positions(change)
    index = run.rubric.index_of(metric.key)
    size = min(chunk_size(run), chunk_size(comparison.baseline))
    while batch := list(islice(positions, size)):
        cases = explain_cases(run, batch, index)
        yield [(position, case, results[index]) for position, case, results in cases]
