"""Rubric Oracle from a test or a notebook. A helper process does the work, with `run`'s code."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from rubrics_app.engine.errors import InputError

from ._helper import Calls, as_json, ask, ask_async

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "InputError",
    "Report",
    "assert_passes",
    "assert_passes_async",
    "evaluate",
    "evaluate_async",
]

Rubric: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Cases: TypeAlias = "str | os.PathLike[str] | Iterable[Mapping[str, Any]] | DataFrame"
Target: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Callable[[dict[str, Any]], Any]


class Report:
    """What `evaluate` found. It prints as the command's summary, and shows itself in a notebook."""

    def __init__(self, reply: Mapping[str, Any], cases: Any = None) -> None:
        self.gate: Literal["PASS", "WARN", "INCONCLUSIVE", "BLOCK"] = reply["gate"]
        self.exit_code: int = reply["exit_code"]
        self.run: int | None = reply["run"]
        """Its number in the history, if it was stored."""
        self._reply = reply
        self._index = cases.index if _is_pandas(cases) else None

    def as_dict(self) -> dict[str, Any]:
        """What `--json` writes."""
        return json.loads(self._reply["json"])

    def to_pandas(self) -> "DataFrame":
        """A row for each case: its columns, then each metric's status, score, quotes and reason."""
        import pandas

        table = pandas.DataFrame(self._reply["rows"], columns=self._reply["columns"])
        for name in set(self._reply["json_columns"]).intersection(table.columns):
            table[name] = list(map(_value_of, table[name]))
        # Its rows then line up with the given ones, unless `where` or `sample` left some out.
        if self._index is not None and len(self._index) == len(table):
            table.index = self._index.set_names([None] * self._index.nlevels)
        return table

    def __bool__(self) -> bool:
        """So that `assert evaluate(...)` fails where the command would."""
        return self.exit_code == 0

    def __repr__(self) -> str:
        return self._reply["summary"]

    def _repr_html_(self) -> str:
        return self._reply["html"]


def evaluate(
    rubric: Rubric,
    cases: Cases,
    *,
    target: Target | None = None,
    store: bool = False,
    **options: Any,
) -> Report:
    """Judge cases by a rubric, as `rubric-oracle run` does. Bad input raises InputError.

    `target` answers cases that have no `output`. A function is given each case as a dict, with
    its `input`, and returns text or a dict such as {"output": ..., "tool_calls": ...}.
    `options` are the command's, such as `model`, `base_url`, `judge` and `repeats`.
    """
    return Report(_noted(ask(*_request(rubric, cases, target, store, options))), cases)


async def evaluate_async(
    rubric: Rubric,
    cases: Cases,
    *,
    target: Target | None = None,
    store: bool = False,
    **options: Any,
) -> Report:
    """`evaluate`, leaving the event loop free. An async target runs on that loop."""
    return Report(_noted(await ask_async(*_request(rubric, cases, target, store, options))), cases)


def assert_passes(
    rubric: Rubric,
    case: Mapping[str, Any] | None = None,
    *,
    target: Target | None = None,
    store: bool = False,
    **keywords: Any,
) -> None:
    """Raise AssertionError, with the quotes, unless the case is checked and fails no metric.

    A keyword is an option of `evaluate` but `baseline`, or a column such as `input` or `output`.
    The output may be what a target's function returns, such as a dict with `tool_calls`.
    """
    __tracebackhide__ = True
    if failure := ask(*_request(rubric, _one(case), target, store, keywords, asserts=True)):
        raise AssertionError(failure)


async def assert_passes_async(
    rubric: Rubric,
    case: Mapping[str, Any] | None = None,
    *,
    target: Target | None = None,
    store: bool = False,
    **keywords: Any,
) -> None:
    """`assert_passes`, leaving the event loop free."""
    __tracebackhide__ = True
    request = _request(rubric, _one(case), target, store, keywords, asserts=True)
    if failure := await ask_async(*request):
        raise AssertionError(failure)


def _request(
    rubric: Rubric,
    cases: Cases,
    target: Target | None,
    store: bool,
    options: Mapping[str, Any],
    asserts: bool = False,
) -> tuple[bytes, Calls]:
    if not isinstance(rubric, str | os.PathLike | Mapping):
        raise InputError("Give the rubric as a path, a dict or a stored name.")
    if not (isinstance(target, str | os.PathLike | Mapping | None) or callable(target)):
        raise InputError(
            "`target` is one function, file, stored name or dict. To try several, make a call for "
            'each. For a program, write {"command": ["./bot.py"]}.'
        )
    calls = Calls()
    request = {
        "rubric": calls.with_references(rubric),
        "cases": cases if isinstance(cases, str | os.PathLike) else _rows(cases),
        "target": calls.with_references({"python": target} if callable(target) else target),
        "store": store,
        "options": options,
        "asserts": asserts,
        "folder": os.getcwd(),  # noqa: PTH109
        "environment": dict(os.environ),
    }
    try:
        return as_json(request), calls
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def _one(case: Any) -> list[Any]:
    if hasattr(case, "to_frame"):  # A DataFrame's row
        return _rows(case.to_frame().T.reset_index(drop=True))
    if not isinstance(case, Mapping | None):
        raise InputError("Give the case as one dict, or as keywords such as `output=reply`.")
    return [case or {}]


def _is_pandas(cases: object) -> bool:
    return hasattr(cases, "convert_dtypes") and hasattr(cases, "columns")


def _value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text or None


def _rows(cases: Any) -> list[Any]:
    if _is_pandas(cases):  # In pandas, a gap turns whole numbers into floats.
        if not cases.columns.is_unique:
            raise InputError("Two of the DataFrame's columns have the same name.")
        frame = cases.reset_index() if "id" in cases.index.names and "id" not in cases else cases
        return frame.convert_dtypes().astype(object).where(frame.notna(), None).to_dict("records")
    if hasattr(cases, "to_dicts"):  # Polars
        return cases.to_dicts()
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise InputError("Give the cases as a path, a list of dicts or a DataFrame.")
    return list(cases)


def _noted(reply: dict[str, Any]) -> dict[str, Any]:
    for note in reply["notes"]:
        warnings.warn(note, stacklevel=3)
    return reply
