from collections.abc import Iterator
from itertools import islice

import orjson

LINES_IN_A_CHUNK = 100

# JSON allows these raw, but many readers break a line at them.
_LINE_BREAKS = {each.encode(): rb"\u%04x" % ord(each) for each in "\x85\u2028\u2029"}


def json_lines(objects: Iterator[object], separator: bytes) -> Iterator[bytes]:
    """Chunks of several objects each, with the separator between a chunk's objects."""
    while chunk := separator.join(map(orjson.dumps, islice(objects, LINES_IN_A_CHUNK))):
        for raw, escaped in _LINE_BREAKS.items():
            chunk = chunk.replace(raw, escaped)
        yield chunk
