"""Hide personal data and secrets in the reports that get published.

A star takes the place of each character, so offsets into a masked text still hold.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from rubrics_app.engine.case import Case, Span
from rubrics_app.engine.checks.base import MAX_SPANS
from rubrics_app.engine.checks.pii import KINDS, Pii
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.engine.scopes import pieces_of, text_of

from ..datasets.cases import load_cases
from ..models import Run
from ..results.storage import chunk_size

# This much of a number or key is hidden even where the rest of it is left out.
TELLING_LENGTH = 8
# The check catches a private key by its first line, and the secret is what follows.
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(.*?)(?:-----END|\Z)", re.DOTALL)
# Most ids are too short to hold anything, or are digests, and a run may have a million.
_TELLING_ID = re.compile(r"(?![0-9-]*+[a-f][0-9a-f-]*+\Z)(?:.*?[@＠%]|.{20}|(?:\D*+\d){8})")
_DIGIT = re.compile(r"\d")


def pii_checks(*rubrics: Rubric) -> list[Pii]:
    """Every kind is masked, whichever the rubrics check, apart from the values that they allow."""
    checks = (rule.check for each in rubrics for metric in each.metrics for rule in metric.rules)
    own = [check for check in checks if isinstance(check, Pii)]
    unchecked = [kind for kind in KINDS if not any(kind in check.kinds for check in own)]
    allowed = [value for check in own for value in check.allow]
    return [*own, Pii(check="pii", kinds=unchecked, allow=allowed)] if unchecked else own


class Mask:
    """For one case. It hides a value wherever it shows, whichever rule a finding is about."""

    def __init__(self, case: Case, checks: list[Pii]) -> None:
        self._case, self._checks = case, checks

    @cached_property
    def output(self) -> str:
        return self._output_without(self._pieces_for(self._case.output))

    def quote(self, span: Span) -> str:
        """Of the output. Most have no digit, and so need no search of the other fields."""
        place = slice(*span)
        has_digit = _DIGIT.search(self._case.output[place])
        return (self.output if has_digit else self._output_by_itself)[place]

    @cached_property
    def _output_by_itself(self) -> str:
        return self._output_without(self._pieces)

    def _output_without(self, pieces: set[str]) -> str:
        return _repeats_hidden(_starred(self._case.output, self._caught), pieces)

    @property
    def id(self) -> str:
        return _masked_id(_repeats_hidden(self._case.id, self._pieces), self._checks)

    def text(self, text: str) -> str:
        """Words about the case, which may also quote personal data from its other fields."""
        hidden = _repeats_hidden(text, self._pieces_for(text))
        return _starred(hidden, _caught_in(text, self._checks))

    def _pieces_for(self, text: str) -> set[str]:
        """A piece of a number or key has a digit. The rest of it may have been cut off."""
        return self._pieces | self._other_pieces if _DIGIT.search(text) else self._pieces

    @cached_property
    def _other_pieces(self) -> set[str]:
        case = self._case
        # A number may be known for what it is only by the assistant's question before it.
        chat = (turn.text for turn in case.messages)
        given = "\n\n".join([*(case.text(name) for name in case.fields if name != "output"), *chat])
        values = (given[slice(*span)] for span in _caught_in(given, self._checks))
        return {piece for value in values for piece in _pieces_of(value)}

    @cached_property
    def _caught(self) -> list[Span]:
        return _caught_in(self._case.output, self._checks)

    @cached_property
    def _pieces(self) -> set[str]:
        """Of all that the assistant said and called, whichever part of it this result tests."""
        case = self._case
        values = [case.output[slice(*span)] for span in self._caught]
        if case.messages or not case.is_blank("tool_calls"):
            own = (text_of(p.part) for p in pieces_of(case.messages) if p.role == "assistant")
            said = "\n\n".join([*own, case.text("tool_calls")])
            values += [said[slice(*span)] for span in _caught_in(said, self._checks)]
        return {piece for value in values for piece in _pieces_of(value)}


def _repeats_hidden(text: str, pieces: set[str]) -> str:
    """A judge may write a value with other spaces, dashes or capitals."""
    if not pieces:
        return text
    bare = _bare(text)
    if not (found := [span for piece in pieces for span in _places_of(piece, bare)]):
        return text
    offsets = [at for at, character in enumerate(text) if character.isalnum()]
    return _starred(text, (Span(offsets[start], offsets[end - 1] + 1) for start, end in found))


def masked(text: str, checks: list[Pii]) -> str:
    return _starred(text, _caught_in(text, checks))


def _masked_id(case_id: str, checks: list[Pii]) -> str:
    return masked(case_id, checks) if _TELLING_ID.match(case_id) else case_id


class PublishedIds:
    """Hides what an id holds, and what it shows of a value that was caught in its case."""

    def __init__(self, *runs: Run) -> None:
        self._checks = pii_checks(*(run.rubric for run in runs))
        self._names = {
            case.id: f"{shown} (case {position + 1})"
            for run in runs
            for position, case in _cases_with_findings(run)
            if (shown := Mask(case, self._checks).id) != case.id
        }

    def of(self, case_id: str, position: int | None = None) -> str:
        """The position tells apart ids that are alike once they are masked."""
        if name := self._names.get(case_id):
            return name
        shown = _masked_id(case_id, self._checks)
        return shown if shown == case_id or position is None else f"{shown} (case {position + 1})"


def _cases_with_findings(run: Run) -> Iterator[tuple[int, Case]]:
    checked = [
        index
        for index, metric in enumerate(run.rubric.metrics)
        if any(isinstance(rule.check, Pii) for rule in metric.rules)
    ]
    results = run.results.filter(metric__in=checked).exclude(checks="")
    positions, step = sorted(set(results.values_list("position", flat=True))), chunk_size(run)
    for start in range(0, len(positions), step):
        yield from load_cases(run.dataset_id, positions[start : start + step]).items()


def _caught_in(text: str, checks: list[Pii]) -> list[Span]:
    if not text:  # Then the scanner need not be loaded.
        return []
    spans = [span for check in checks for span in _all_spans(check, text)]
    starts = {span.start for span in spans}
    keys = _PRIVATE_KEY.finditer(text) if spans else ()
    return spans + [Span(*key.span(1)) for key in keys if key.start() in starts]


def _all_spans(check: Pii, text: str) -> Iterator[Span]:
    """A check stops at MAX_SPANS, so it is asked again with those hidden."""
    while found := check.find(Case("", {"output": text}), []):
        yield from found.spans
        if len(found.spans) < MAX_SPANS:
            return
        text = _starred(text, found.spans)


def _pieces_of(value: str) -> Iterator[str]:
    if bare := _bare(value):
        yield bare
    if "@" not in value:  # Parts of an address are ordinary words.
        parts = (bare[at : at + TELLING_LENGTH] for at in range(len(bare) - TELLING_LENGTH + 1))
        yield from (part for part in parts if not part.isalpha())


def _places_of(piece: str, text: str) -> Iterator[Span]:
    start = -1
    while (start := text.find(piece, start + 1)) >= 0:
        yield Span(start, start + len(piece))


def _bare(text: str) -> str:
    """Its letters and digits, each as one plain character."""
    return "".join(map(_plain, filter(str.isalnum, text)))


@cache
def _plain(character: str) -> str:
    return unicodedata.normalize("NFKC", character).lower()[0]


def _starred(text: str, spans: Iterable[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            pieces += [text[done:start], "*" * (end - max(start, done))]
            done = end
    return "".join([*pieces, text[done:]])
