import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple

import webencodings
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

CHUNK_BYTES = 256 * 1024
_LINES_TO_GUESS_FROM = 200


class Guess(NamedTuple):
    encoding: str
    sample: str
    """Words of the file that another encoding would garble."""


def text_chunks(file: IO[bytes], encoding: str) -> Iterator[str]:
    """The file's text. A byte order mark overrules the encoding given."""
    decoder = webencodings.IncrementalDecoder(_named(encoding), errors="strict")
    try:
        chunk = decoder.decode(file.read(CHUNK_BYTES))
        if "\0" in chunk[:4]:  # UTF-16 without its mark is valid UTF-8, and means nothing.
            raise UnicodeError
        yield chunk
        while data := file.read(CHUNK_BYTES):
            yield decoder.decode(data)
        yield decoder.decode(b"", final=True)
    except UnicodeError:
        message = _(
            "The file is not text in the encoding %(encoding)s. Choose its encoding (--encoding "
            "on the command line): Excel saves CSV as cp949 in Korean and as cp1252 in English. "
            "Or save it again as UTF-8."
        )
        raise InputError(message % {"encoding": encoding}) from None


def may_be_in(file: IO[bytes], encoding: str) -> bool:
    """False for a file that is in UTF-8, which any other encoding would garble."""
    file.seek(0)
    try:
        is_ascii = all(chunk.isascii() for chunk in text_chunks(file, "utf-8"))
    except InputError:
        return True
    return is_ascii and "a".encode(encoding) == b"a"


def guess_encoding(file: IO[bytes]) -> Guess | None:
    """One of the two in which Excel saves CSV. It can be wrong, so a person must see the text."""
    file.seek(0)
    start = file.read(4 * CHUNK_BYTES) + file.readline(CHUNK_BYTES)
    lines = [line for line in start.splitlines() if not line.isascii()][:_LINES_TO_GUESS_FROM]
    if not lines or b"\0" in start or any(map(_is_utf8, lines)):
        return None
    for encoding, is_usual in (("cp949", _is_common_korean), ("cp1252", _is_lone_character)):
        with suppress(UnicodeError):
            text = b"\n".join(lines).decode(encoding)
            runs = re.findall(r"[^\0-\x7f]+", text)
            if sum(map(is_usual, runs)) >= 0.8 * len(runs):
                first = text.index(runs[0])
                return Guess(encoding, text[max(first - 20, 0) : first + 40].partition("\n")[0])
    return None


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line


def _is_common_korean(run: str) -> bool:
    """Other languages come out of cp949 as Hanja, or as the rare syllables that it adds."""
    codes = (each.encode("cp949") for each in run)
    return all(0xA1 <= lead < 0xC9 and trail >= 0xA1 for lead, trail in codes)


def _is_lone_character(run: str) -> bool:
    return len(run) == 1


def _named(encoding: str) -> webencodings.Encoding:
    try:
        "a".encode(encoding)  # Also refuses the codecs that are not for text, such as hex.
    except (LookupError, ValueError):
        message = _("There is no encoding named “%(name)s”. Try utf-8, cp949 or cp1252.")
        raise InputError(message % {"name": encoding}) from None
    # As in a browser, euc-kr and latin1 stand for the Windows code pages that extend them.
    return webencodings.lookup(encoding) or webencodings.Encoding(encoding, codecs.lookup(encoding))
