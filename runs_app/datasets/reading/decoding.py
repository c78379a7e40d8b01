import codecs
from collections.abc import Iterator
from typing import IO

import webencodings
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

CHUNK_BYTES = 256 * 1024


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


def _named(encoding: str) -> webencodings.Encoding:
    try:
        "a".encode(encoding)  # Also refuses the codecs that are not for text, such as hex.
    except (LookupError, ValueError):
        message = _("There is no encoding named “%(name)s”. Try utf-8, cp949 or cp1252.")
        raise InputError(message % {"name": encoding}) from None
    # As in a browser, euc-kr and latin1 stand for the Windows code pages that extend them.
    return webencodings.lookup(encoding) or webencodings.Encoding(encoding, codecs.lookup(encoding))
