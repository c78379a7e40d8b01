"""A comparison as JSON, a list of case ids at a time."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import orjson

from .caveats import caveats_of
from .changes import LISTED, PAIRED, MetricChange
from .comparing import Comparison
from .findings import Finding


def json_document(comparison: Comparison, site_url: str) -> Iterator[bytes]:
    pairing, ids = comparison.pairing, comparison.pairing.ids
    yield _left_open(_heading(comparison, site_url))
    yield b',"added":' + orjson.dumps([ids[at] for at in pairing.added])
    yield b',"removed":' + orjson.dumps([pairing.earlier_ids[at] for at in pairing.removed])
    yield b',"metrics":{'
    for index, metric in enumerate(comparison.metrics):
        yield (b"," if index else b"") + orjson.dumps(metric.key) + b":"
        yield _left_open(_figures(metric))
        for change in LISTED:
            listed = list(compress(ids, metric.mask(change))) if metric.counts[change] else []
            yield f',"{change}":'.encode() + orjson.dumps(listed)
        yield b"}"
    yield b"}}\n"


def _left_open(members: dict[str, Any]) -> bytes:
    return orjson.dumps(members).removesuffix(b"}")


def _heading(comparison: Comparison, site_url: str) -> dict[str, Any]:
    return {
        "baseline": comparison.baseline.pk,
        "run": comparison.run.pk,
        "url": site_url + comparison.path if site_url else None,
        "caveats": [
            {"code": caveat.code, "text": caveat.text, "url": caveat.diff_url(site_url)}
            for caveat in caveats_of(comparison)
        ],
        "added_metrics": comparison.added_keys,
        "removed_metrics": comparison.removed_keys,
        "shared_cases": comparison.shared_cases,
    }


def _figures(metric: MetricChange) -> dict[str, Any]:
    before, now = metric.pass_rates or (None, None)
    return {
        "baseline_pass_rate": before,
        "pass_rate": now,
        "delta": metric.delta,
        "interval": metric.interval,
        "delta_range": metric.delta_range,
        "p_value": metric.p_value,
        "significant": metric.is_significant,
        "finding": str(Finding(metric)),
        "counts": {change.value: metric.counts[change] for change in PAIRED},
    }
