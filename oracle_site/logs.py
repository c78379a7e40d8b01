"""Logs say what failed and where, but hold no key, one-time link or case text."""

import copy
import logging
import re
import traceback
from typing import Any

from django.db import InterfaceError, OperationalError

ONE_TIME_LINK = re.compile(r"(/accounts/(?:setup|invitation|reset)/)[\w-]+")
# Any other exception may quote the value that it choked on.
QUOTE_NO_VALUES = (OSError, OperationalError, InterfaceError, ImportError, NameError)


def describe(error: BaseException) -> str:
    name = type(error).__name__
    return f"{name}: {error}" if isinstance(error, QUOTE_NO_VALUES) else name


def discreet_traceback(error: BaseException) -> str:
    return "Traceback:\n" + "".join(traceback.format_tb(error.__traceback__)) + describe(error)


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None  # Another handler may have cached the whole text.
        if isinstance(record.args, dict) and "exc" in record.args:  # Celery's failed task.
            record.args = record.args | {"exc": "see below"}
        elif isinstance(record.args, tuple):
            record.args = tuple(describe(a) if isinstance(a, Exception) else a for a in record.args)
        return ONE_TIME_LINK.sub(r"\1...", super().format(record))

    def formatException(self, ei: Any) -> str:
        return discreet_traceback(ei[1])
