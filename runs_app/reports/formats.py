"""The reports of a run, for the command, the API and the download. No writer loads until used."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ..models import Run


class Format(NamedTuple):
    description: str
    extension: str
    media_type: str
    writer: str

    def write(self, run: "Run") -> Iterator[bytes]:
        return resolve_name(f"{__package__}.{self.writer}:{self.writer}")(run)


FORMATS = {
    "json": Format("the JSON report", "json", "application/json", "json_report"),
    "junit": Format("JUnit XML", "xml", "application/xml", "junit_report"),
    "markdown": Format("Markdown for a pull request", "md", "text/markdown", "markdown_report"),
    "csv": Format("CSV with each case's text and results", "csv", "text/csv", "csv_report"),
    "scorecards": Format(
        "a line of JSON for each case", "jsonl", "application/jsonl", "scorecards"
    ),
}
