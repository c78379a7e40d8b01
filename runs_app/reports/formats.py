"""A run's reports and outcome, for the command, the API and the download. Writers load on use."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple, TypedDict

if TYPE_CHECKING:
    from ..models import Run


class RunOutcome(TypedDict):
    id: int
    gate: str
    exit_code: int
    complete: bool
    cause: str
    budget_spent: bool
    needs_target_file: bool
    summary: str
    """With a terminal's colour codes."""
    annotations: list[str]


def outcome_of(run: "Run", *, annotated: bool) -> RunOutcome:
    from .masking import masked, pii_checks
    from .terminal import annotations, summary

    return RunOutcome(
        id=run.pk,
        gate=run.gate,
        exit_code=run.exit_code,
        complete=run.is_complete,
        cause=masked(run.cause, pii_checks(run.rubric)),
        budget_spent=run.max_cost is not None and run.cost >= run.max_cost,
        needs_target_file=_needs_target_file(run),
        summary=summary(run),
        annotations=annotations(run) if annotated else [],
    )


def _needs_target_file(run: "Run") -> bool:
    if not (run.target and run.target.is_answered_by_caller) or run.is_complete:
        return False
    return run.answers.filter(error="").count() < run.size


class Format(NamedTuple):
    description: str
    extension: str
    media_type: str
    writer: str

    def write(self, run: "Run") -> Iterator[bytes]:
        return resolve_name(f"{__package__}.{self.writer}")(run)


FORMATS = {
    "json": Format("the JSON report", "json", "application/json", "json_report:json_report"),
    "junit": Format("JUnit XML", "xml", "application/xml", "junit_report:junit_report"),
    "markdown": Format(
        "Markdown for a pull request", "md", "text/markdown", "markdown_report:markdown_report"
    ),
    "html": Format("one HTML file to share", "html", "text/html", "html_report:html_report"),
    "csv": Format(
        "CSV with each case's text and results", "csv", "text/csv", "csv_report:csv_report"
    ),
    "scorecards": Format(
        "a line of JSON for each case", "jsonl", "application/jsonl", "json_report:scorecards"
    ),
    "answers": Format(
        "the cases with their outputs", "jsonl", "application/jsonl", "json_report:answers"
    ),
}
