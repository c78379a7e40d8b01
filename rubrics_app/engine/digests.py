import hashlib

import orjson


def digest(*parts: object) -> str:
    """Name JSON-like values by their content. Stored keys depend on this staying as it is."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
