"""JUnit XML: a suite for each metric, and a test for each case. Undecided is an error."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from html import escape
from tempfile import TemporaryFile
from typing import NamedTuple

from rubrics_app.engine.checks.pii import Pii
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scoring.gate import GateResult, Level
from rubrics_app.engine.scoring.tally import Tally

from ..models import Run
from ..results.explanation import ExplainedResult, explain_cases
from ..results.storage import at, chunk_size
from .examples import fault, rationale
from .masking import Mask, PublishedIds, pii_checks
from .plain_text import shortened
from .wording import losses, published_gate_result, sample

LONGEST_TEXT = 2000
QUOTES_SHOWN = 20

# XML 1.0 cannot hold most of these in any form, and a parser changes a bare CR.
_AWKWARD = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")

_CLOSED = {Status.PASS.value: "/>\n", Status.SKIPPED.value: "><skipped/></testcase>\n"}
_PENDING = '><error type="PENDING" message="The run did not reach this case."/></testcase>\n'


def fault_ending(result: ExplainedResult, checks: list[Pii]) -> str:
    status, mask = result.summary.status, Mask(result.case, checks)
    why = shortened(mask.text(rationale(result)), LONGEST_TEXT)
    quoted = (
        f"{result.place_of(each)}: «{shortened(mask.quote(each.span), LONGEST_TEXT)}»"
        for each in result.violations[:QUOTES_SHOWN]
    )
    element = "failure" if status == Status.FAIL else "error"
    message = f"{fault(result)}: {shortened(why)}"
    return problem_ending(element, status, message, "\n".join([why, *quoted]))


def problem_ending(element: str, kind: str, message: str, body: str) -> str:
    attributes = xml_attributes(type=kind, message=message)
    return f"><{element}{attributes}>{xml_text(body)}</{element}></testcase>\n"


def xml_attributes(**values: str | int) -> str:
    pairs = "".join(f' {name}="{xml_text(str(value))}"' for name, value in values.items())
    return pairs.replace("\n", "&#10;").replace("\t", "&#9;")


def xml_text(text: str) -> str:
    return _AWKWARD.sub(_spelled, escape(text))


def _spelled(found: re.Match[str]) -> str:
    return "&#13;" if found[0] == "\r" else f"\\u{ord(found[0]):04x}"


class _Suite(NamedTuple):
    opening: str
    closing: str
    totals: dict[str, int]


def junit_report(run: Run) -> Iterator[bytes]:
    """Cases are read once, so the suites after the first wait in temporary files."""
    gate_result, renamed = published_gate_result(run), PublishedIds(run)
    lost, note = losses(run), sample(run)
    first, *others = suites = [_suite(tally, gate_result, lost, note) for tally in run.tallies]
    totals = {name: sum(suite.totals[name] for suite in suites) for name in first.totals}
    yield b'<?xml version="1.0" encoding="UTF-8"?>\n'
    title = f"{run.rubric.name} (sample)" if note else run.rubric.name
    yield f"<testsuites{xml_attributes(name=title, **totals)}>\n{first.opening}".encode()
    with ExitStack() as closing:
        files = [closing.enter_context(TemporaryFile()) for _suite in others]
        step = chunk_size(run)
        for start in range(0, run.size, step):
            now, *later = _tests(run, range(start, start + step), renamed)
            yield now
            for file, tests in zip(files, later, strict=True):
                file.write(tests)
        yield first.closing.encode()
        for suite, file in zip(others, files, strict=True):
            yield suite.opening.encode()
            file.seek(0)
            while chunk := file.read(2**16):
                yield chunk
            yield suite.closing.encode()
    yield b"</testsuites>\n"


def _suite(tally: Tally, gate_result: GateResult, lost: dict[str, str], note: str) -> _Suite:
    key = tally.metric.key
    own = GateResult([each for each in gate_result.reasons if each.metric in (key, "")])
    totals = {"tests": tally.cases, "failures": tally.failed}
    totals |= {"errors": tally.undecided + tally.pending, "skipped": tally.skipped}
    reason_text, gate_test = "\n".join(filter(None, [*own.sentences, lost.get(key)])), ""
    # A missed canary or a low mean stops a release although every case may pass.
    for level, element in (Level.BLOCK, "failure"), (Level.INCONCLUSIVE, "error"):
        if own.level is level and not totals[f"{element}s"]:
            totals["tests"] += 1
            totals[f"{element}s"] += 1
            gate_test = f"<testcase{xml_attributes(classname=key, name='(gate)')}"
            gate_test += problem_ending(element, level, own.sentences[0], reason_text)
    of_sample = f"<property{xml_attributes(name='sample', value=note)}/>" if note else ""
    gate = f'<properties><property name="gate" value="{own.level}"/>{of_sample}</properties>'
    return _Suite(
        f"<testsuite{xml_attributes(name=key, **totals)}>\n{gate}\n{gate_test}",
        f"<system-out>{xml_text(reason_text)}</system-out>\n</testsuite>\n",
        totals,
    )


def _tests(run: Run, positions: range, renamed: PublishedIds) -> list[bytes]:
    """For each metric. Text and verdicts are loaded only for the cases that need explaining."""
    rows = at(run.results.all(), positions).values_list("position", "metric", "status")
    endings = {(position, metric): _CLOSED.get(status) for position, metric, status in rows}
    unexplained = sorted({place[0] for place, ending in endings.items() if not ending})
    checks = pii_checks(run.rubric)
    for position, _case, results in explain_cases(run, unexplained) if unexplained else ():
        for metric, result in enumerate(results):
            if result:
                closed = _CLOSED.get(result.summary.status)
                endings[position, metric] = closed or fault_ending(result, checks)
    ids = at(run.dataset.cases.order_by("position"), positions).values_list("position", "key")
    names = [(position, xml_attributes(name=renamed.of(key, position))) for position, key in ids]
    return [
        "".join(
            f'<testcase classname="{key}"{name}{endings.get((position, metric)) or _PENDING}'
            for position, name in names
        ).encode()
        for metric, key in enumerate(run.rubric.by_key)
    ]
