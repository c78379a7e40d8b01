from typing import NamedTuple


class Finding(NamedTuple):
    code: str
    message: str
    fix: str


class Advice(NamedTuple):
    metric: str
    rule: str
    """Empty when the advice is about the whole metric."""
    code: str
    message: str
    fix: str
