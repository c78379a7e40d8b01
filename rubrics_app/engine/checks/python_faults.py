import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pyflakes import checker, messages

from ..case import Span, well_formed
from ..wording import gettext as _
from .base import MAX_SPANS, Found

# Python's compiler and pyflakes are both quadratic on some code.
MAX_CODE_LENGTH = 100_000

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_FENCE = re.compile(r"([ \t]*)(`{3,}|~{3,})[ \t]*+([^`\s]*+)[^`]*")
_PYTHON = {"python", "python3", "py", "py3"}
_UNDEFINED = (messages.UndefinedName, messages.UndefinedLocal)
_TOO_DEEP = (RecursionError, MemoryError)


@dataclass
class _Line:
    start: int
    text: str

    def span(self, column: int, length: int | None = None) -> Span:
        start = self.start + max(0, min(column, len(self.text) - 1))
        return Span(start, start + length if length else self.start + len(self.text))


@dataclass
class _Block:
    language: str
    lines: list[_Line]

    @cached_property
    def source(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)


def inspect_code(output: str) -> Found:
    lines = [_Line(line.start(), line[1]) for line in _LINE.finditer(well_formed(output))]
    bare = [_Block("", lines)]
    fenced = list(_fenced_blocks(lines))
    blocks = [block for block in fenced if block.language in _PYTHON]
    blocks = blocks or [block for block in fenced if not block.language]
    if not fenced:
        return _inspect(bare)
    # Bare code may show a fence inside a docstring.
    if ('"""' in output or "'''" in output) and (whole := _inspect(bare)).holds:
        return whole
    return _inspect(blocks)


def _fenced_blocks(lines: list[_Line]) -> Iterator[_Block]:
    remaining = iter(lines)
    for opening in remaining:
        if not (fence := _FENCE.fullmatch(opening.text)):
            continue
        block = _Block(fence[3].lower(), [])
        for line in remaining:
            indent = len(line.text) - len(line.text.lstrip(" \t"))
            closes = line.text.startswith(fence[2], indent) and not line.text.strip(" \t`~")
            if closes and indent < len(fence[1]) + 4:
                break
            cut = min(indent, len(fence[1]))
            block.lines.append(_Line(line.start + cut, line.text[cut:]))
        yield block


def _inspect(blocks: list[_Block]) -> Found:
    """Each block compiles by itself, and may use the names of those before it."""
    if sum(len(block.source) for block in blocks) > MAX_CODE_LENGTH:
        note = _("The code is longer than the limit of %(limit)s characters.")
        return Found(False, [], note % {"limit": f"{MAX_CODE_LENGTH:,}"})
    module = ast.Module([], [])
    lines: list[_Line] = []
    try:
        for block in blocks:
            tree = _compile(block.source)
            module.body += (ast.increment_lineno(tree, len(lines)) if lines else tree).body
            lines += block.lines
        return _undefined_names(module, lines)
    except SyntaxError as error:
        return _syntax_fault(block, error)
    except ValueError:
        return Found(False, [], _("The code holds a NUL character."))
    except _TOO_DEEP:
        return Found(False, [], _("The code is nested too deeply."))


def _compile(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        # Parsing alone would accept a `return` outside any function.
        compile(source, "<output>", "exec", dont_inherit=True)
        return ast.parse(source)


def _syntax_fault(block: _Block, error: SyntaxError) -> Found:
    number = error.lineno or 1
    filled = [line for line in block.lines[:number] if line.text.strip()]
    spans = [line.span(len(line.text) - len(line.text.lstrip())) for line in filled[-1:]]
    note = _("Line %(line)s of the code does not compile: %(reason)s.")
    return Found(False, spans, note % {"line": number, "reason": error.msg[:200]})


def _undefined_names(module: ast.Module, lines: list[_Line]) -> Found:
    # A bare number, or a refusal in quotation marks, compiles too.
    if all(isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant) for s in module.body):
        return Found(False, [], _("The output holds no Python code."))
    faults = [m for m in checker.Checker(module).messages if isinstance(m, _UNDEFINED)]
    if not faults:
        return Found(True, [])
    names: dict[Span, str] = {}
    for fault in sorted(faults, key=lambda fault: (fault.lineno, fault.col))[:MAX_SPANS]:
        line, name = lines[fault.lineno - 1], fault.message_args[0]
        # The compiler counts columns in bytes.
        column = len(line.text.encode()[: fault.col].decode(errors="ignore"))
        column = line.text.find(name, column)
        names[line.span(column, len(name)) if column >= 0 else line.span(0)] = name
    shown = ", ".join(list(dict.fromkeys(names.values()))[:8])
    return Found(False, list(names), _("Undefined: %(names)s.") % {"names": shown[:200]})
