"""Guesses at columns such as “Bot answer”. Only the upload page uses them, where they are seen."""

import re

from .previewing import Preview
from .reading.columns import squash

# A column is taken for the first field that fits it, so “Expected answer” is no output.
_NAME_FITS = {
    "reference": r"^(expected|correct|ideal|gold|reference)(answer|output|response|reply)"
    r"|정답|(모범|기대|예상|기준)(답|응답|결과)",
    "context": r"(context|source|doc|document|passage|article)s?$"
    r"|(문맥|컨텍스트|문서|자료|근거)(내용)?$",
    "output": r"(answer|response|reply|output|completion)(text)?$|^(bot|chatbot|assistant)$"
    r"|(답변|응답|대답|출력)(내용)?$",
    "input": r"(question|query|inquiry|input|utterance|(user|customer)(message|prompt))(text)?$"
    r"|^(user|customer)$|(질문|질의|문의|물음|발화|입력)(내용)?$",
}
_REMARK = re.compile(r"\(.*\)|\[.*\]|\?")


def guess_columns(preview: Preview) -> dict[str, str]:
    """Where the names leave the output or input open: each field that one column fits."""
    found = preview.sources
    if "messages" in found or {"input", "output"} <= found.keys():
        return {}
    fitting: dict[str, list[str]] = {field: [] for field in _NAME_FITS}
    for column in preview.file_columns:
        name = squash(_REMARK.sub("", column[:200]))
        fields = (field for field, fits in _NAME_FITS.items() if re.search(fits, name))
        if column not in found.values() and (field := next(fields, None)):
            fitting[field].append(column)
    return {
        field: columns[0]
        for field, columns in fitting.items()
        if len(columns) == 1 and field not in found
    }
