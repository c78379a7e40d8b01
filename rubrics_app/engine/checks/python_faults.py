import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile

from pyflakes import checker, messages

from ..case import Span, well_formed
from ..stored_messages import stored_message
from ..values import is_json
from .base import MAX_SPANS, Found
from .composed import read_literal

# Python's compiler and pyflakes are both quadratic on some code.
MAX_CODE_LENGTH = 100_000

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
# A fence may stand in a list item or a quotation. One that names its language may follow prose.
_FENCE = re.compile(r"((?:[ \t>]|[-*+] |\d{1,3}[.)] )*+)(`{3,}+|~{3,}+)[ \t]*+([^`\s]*+)[^`]*")
_FENCE_AFTER_PROSE = re.compile(r"[^`]*+(?:`[^`]++`[^`]*+)*+()(`{3,}+)(\w++|(?<=: ```))[ \t]*")
_PYTHON = {"python", "python3", "py", "py3", "pycon", "ipython"}
_PROMPT = re.compile(r"[ \t]*(?:>>>|\.\.\.)(?: |$)")
# A line like this is code that lacks its prompt, and no printed result.
_STATEMENT = re.compile(
    r"(?:async )?def \w+ ?\(|class \w+(?:\(.*)?:|import [\w.]+(?: as \w+)?$|from [\w.]+ import "
    r"|(?:for \w.* in|if|while|with) .*:$|try:$|print\("
)
# Prose, pseudocode and printed results have no line like this.
_SURELY_PYTHON = re.compile(
    r"^(?:(?:async )?def \w+ ?\(|class \w+(?:\(.*)?:|from [\w.]+ import |print\("
    r"|import [\w.]+(?: as \w+)?\r?$)",
    re.MULTILINE,
)
_ASSIGNMENT = re.compile(r"[a-z_][\w.]* = \S")
_DEFINITION = re.compile(r"(?:async )?def \w+ ?\(|class \w+ ?[(:]")
_INSTALL_COMMAND = re.compile(r"(?:\$ )?(?:pip3?|conda|uv|poetry) [\w-]")
_NOTEBOOK_COMMAND = re.compile(r"([ \t]*)(?:![A-Za-z]|%%?[a-z]{2})")
_SHELL_COMMAND = re.compile(r"\s*(?:\$ |(?:pip3?|conda|uv|poetry|python3?|pytest) [\w-])")
_ANNOUNCES_OUTPUT = re.compile(
    r"(?i)(?:\b(?:outputs?|prints?|results?|returns|displays?|shows|gives|produces|see|get)\b"
    r"(?: (?:is|will|would|should|be|looks?|like|something|this|the|following|as|follows))*"
    r"|(?:출력|결과)(?:[은는이가]|됩니다|합니다| 예시?)?(?: 다음과 같습니다)?)[\s:.*]*$"
)
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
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
    introduction: str = ""

    @cached_property
    def source(self) -> str:
        return "".join(f"{line.text}\n" for line in self.lines)


def inspect_code(output: str) -> Found:
    if output.lstrip().startswith(("{", "[", '"')) and is_json(output):
        return _inspect_json(output)
    lines = _lines_of(output)
    bare = [_Block("", lines)]
    fenced = list(_fenced_blocks(lines))
    if not fenced:
        return _inspect(list(map(_without_prompts, bare)))
    # Bare code may show a fence inside a docstring.
    if ('"""' in output or "'''" in output) and (whole := _inspect(bare)).holds:
        return whole
    found = _inspect(list(map(_without_prompts, _code_blocks(fenced))))
    if not found.holds:
        return found
    return _fault_among_prose(lines, fenced) or found


def has_code(reply: str) -> bool:
    """Whether it has a fence, opens as code does, or has a broken function among its prose."""
    lines, start = _lines_of(reply), reply.lstrip()
    if "```" in reply or _SURELY_PYTHON.match(start) or _ASSIGNMENT.match(start):
        return True
    return any(_fenced_blocks(lines)) or _fault_among_prose(lines, []) is not None


def _lines_of(text: str) -> list[_Line]:
    return [_Line(line.start(), line[1]) for line in _LINE.finditer(well_formed(text))]


def _fault_among_prose(lines: list[_Line], fenced: list[_Block]) -> Found | None:
    """In a function or class that has no fence. Its names may come from the lines around it."""
    inside = {line.start + len(line.text) for block in fenced for line in block.lines}
    prose = [line for line in lines if line.start + len(line.text) not in inside]
    for block in _definitions(prose):
        if not (found := _inspect([block], with_names=False)).holds:
            return found
    return None


def _definitions(lines: list[_Line]) -> Iterator[_Block]:
    """Each `def` or `class` line with the indented lines under it."""
    for index, first in enumerate(lines):
        if not _DEFINITION.match(first.text):
            continue
        end = index + 1
        while end < len(lines) and lines[end].text[:1] in ("", " ", "\t", "#", ")", "]", "}"):
            end += 1
        block = _Block("", lines[index:end])
        has_body = any(line.text[:1].isspace() and line.text.strip() for line in block.lines)
        # A long string may go on at the margin, so where such a function ends is not known.
        is_cut = block.source.count('"""') % 2 or block.source.count("'''") % 2
        if has_body and not is_cut:
            yield block


def _inspect_json(output: str) -> Found:
    """JSON compiles as Python whatever its strings hold, so only their fenced blocks count."""
    found = Found(False, [], stored_message("no_python"))
    for string in _JSON_STRING.finditer(output):
        if "```" in string[0]:
            value = read_literal(string[0])
            found = inspect_code(value.text)
            if not found.holds:
                shift, spans = string.start(), value.spans(found.spans)
                return found._replace(spans=[Span(a + shift, b + shift) for a, b in spans])
    return found


def _fenced_blocks(lines: list[_Line]) -> Iterator[_Block]:
    remaining, prose = iter(lines), ""
    for opening in remaining:
        fence = _FENCE.fullmatch(opening.text) or _FENCE_AFTER_PROSE.fullmatch(opening.text)
        if not fence:
            prose = opening.text.strip() or prose
            continue
        body = list(_until_closed(remaining, margin=fence[1], fence=fence[2]))
        if not fence[3] and _closes_the_prompts_fence(lines, opening):
            body = lines[: lines.index(opening)]
        yield _Block(fence[3].lower(), body, prose)


def _until_closed(lines: Iterator[_Line], margin: str, fence: str) -> Iterator[_Line]:
    for line in lines:
        indent = len(line.text) - len(line.text.lstrip(" \t>" if ">" in margin else " \t"))
        closes = line.text.startswith(fence, indent) and not line.text[indent:].strip(" \t`~")
        if closes and indent < len(margin) + 4:
            return
        cut = min(indent, len(margin))
        text = line.text[cut:]
        # The closing fence may share the last line of code.
        if text.endswith(fence) and text.strip(" \t`~") and "#" not in text:
            yield _Line(line.start + cut, text.removesuffix(fence))
            return
        yield _Line(line.start + cut, text)


def _closes_the_prompts_fence(lines: list[_Line], fence: _Line) -> bool:
    """A prompt may open the fence, and then the output has code before its only one."""
    if any(line is not fence and _FENCE.fullmatch(line.text) for line in lines):
        return False
    index = lines.index(fence)
    if not any(line.text.strip() for line in lines[index + 1 :]):
        return True
    return bool(_inspect([_Block("", lines[:index])]).holds)


def _code_blocks(fenced: list[_Block]) -> Iterator[_Block]:
    """Those marked as Python, and those with no language that are plainly Python.

    Where none is marked, any block with no language is code, apart from shell commands and what
    the code is said to print.
    """
    has_marked = any(block.language in _PYTHON for block in fenced)
    is_first = True
    for block in fenced:
        if block.language in _PYTHON:
            yield block
        if block.language:
            continue
        after_install = _Block("", list(dropwhile(_installs, block.lines)))
        if _SURELY_PYTHON.search(block.source) and not _SHELL_COMMAND.match(after_install.source):
            yield after_install
        elif has_marked or _SHELL_COMMAND.match(block.source):
            continue
        elif is_first or not _ANNOUNCES_OUTPUT.search(block.introduction[-100:]):
            yield block
        is_first = False


def _installs(line: _Line) -> bool:
    return bool(_INSTALL_COMMAND.match(line.text))


def _without_prompts(block: _Block) -> _Block:
    """Of a session at the `>>>` prompt, what was printed is no code."""
    if not block.source.lstrip().startswith(">>>"):
        return block
    lines, is_code = [], False
    for line in block.lines:
        prompt = _PROMPT.match(line.text)
        is_code = not prompt and (is_code or bool(_STATEMENT.match(line.text)))
        cut = prompt.end() if prompt else 0 if is_code else len(line.text)
        lines.append(_Line(line.start + cut, line.text[cut:]))
    return _Block(block.language, lines)


def _inspect(blocks: list[_Block], with_names: bool = True) -> Found:
    """Each block compiles by itself, and may use the names of those before it."""
    if sum(len(block.source) for block in blocks) > MAX_CODE_LENGTH:
        return Found(False, [], stored_message("python_too_long", limit=f"{MAX_CODE_LENGTH:,}"))
    module = ast.Module([], [])
    lines: list[_Line] = []
    try:
        for block in blocks:
            tree = _compile_cell(block)
            module.body += (ast.increment_lineno(tree, len(lines)) if lines else tree).body
            lines += block.lines
        return _undefined_names(module, lines) if with_names else Found(True, [])
    except SyntaxError as error:
        return _syntax_fault(block, error)
    except ValueError:
        return Found(False, [], stored_message("python_nul"))
    except _TOO_DEEP:
        return Found(False, [], stored_message("python_too_deep"))


def _compile_cell(block: _Block) -> ast.Module:
    """A notebook's commands, such as `!pip install`, are not Python and not faults either."""
    try:
        return _compile(block.source)
    except SyntaxError:
        commands = [_NOTEBOOK_COMMAND.match(line.text) for line in block.lines]
        if not any(commands):
            raise
    pairs = zip(block.lines, commands, strict=True)
    return _compile("".join(f"{c[1]}...\n" if c else f"{line.text}\n" for line, c in pairs))


def _compile(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        code = _FinallyOnce().visit(ast.parse(source)) if "finally" in source else source
        # Parsing alone would accept a `return` outside any function.
        compile(code, "<output>", "exec", dont_inherit=True)
        return ast.parse(source)


class _FinallyOnce(ast.NodeTransformer):
    """The compiler copies a `finally` block for each way out, which is exponential when nested.

    Moved to a `with` block after the `try`, the same statements have the same faults.
    """

    def visit_Try(self, node: ast.Try | ast.TryStar) -> list[ast.stmt]:
        self.generic_visit(node)
        if not node.finalbody:
            return [node]
        manager = ast.withitem(ast.copy_location(ast.Name("_", ast.Load()), node))
        after = ast.copy_location(ast.With([manager], node.finalbody), node)
        node.finalbody = [ast.copy_location(ast.Pass(), node)]
        return [node, after]

    visit_TryStar = visit_Try


def _syntax_fault(block: _Block, error: SyntaxError) -> Found:
    number = error.lineno or 1
    filled = [line for line in block.lines[:number] if line.text.strip()]
    spans = [line.span(len(line.text) - len(line.text.lstrip())) for line in filled[-1:]]
    return Found(False, spans, stored_message("python_syntax", line=number, reason=error.msg[:200]))


def _does_nothing(statement: ast.stmt) -> bool:
    """A bare number compiles too, as do a refusal in quotation marks and “Answer: 42”."""
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.AnnAssign(annotation=ast.Constant(), value=None):
            return True
    return False


def _undefined_names(module: ast.Module, lines: list[_Line]) -> Found:
    if all(map(_does_nothing, module.body)):
        return Found(False, [], stored_message("no_python"))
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
    return Found(False, list(names), stored_message("python_undefined", names=shown[:200]))
