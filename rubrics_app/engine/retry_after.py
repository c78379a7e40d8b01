import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def retry_after(headers: Mapping[str, str], message: str) -> float:
    """The seconds that the endpoint asks us to wait, or 0 if it does not say."""
    if re.fullmatch(_NUMBER, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(_NUMBER, stated := headers.get("retry-after", "")):
        return float(stated)
    if (date := parsedate_tz(stated)) and 0 < date[0] <= 9999:
        return max(0, mktime_tz(date) - time.time())
    phrase = re.search(r"(?:again|retry) (?:in|after) (.{1,30})", message)
    amounts = re.findall(rf"({_NUMBER}) ?(ms|[smh])", phrase[1]) if phrase else []
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in amounts)
