"""Pages and API lists through the real server, at 100,000 cases × 5 metrics and 1,000 runs."""

import json
import re
import statistics
from argparse import Namespace
from functools import partial
from html import unescape
from pathlib import Path

import httpx2

from . import inputs
from .folders import copy_of
from .harness import new_home, oracle
from .history import SMALL_RUNS
from .site import report_time, serving

PATHS = """
    /runs/ /runs/?label=branch%3Dmain /runs/?gate=PASS /runs/?q=nothing /runs/trend/1/
    /runs/new/?rubric=1&dataset=2 /runs/2/ /runs/2/?after=99000 /runs/2/?status=FAIL
    /runs/2/?status=UNDECIDED /runs/2/?metric=privacy&status=FAIL /runs/2/?tag=ko&status=FAIL
    /runs/2/?metric=links&rule=http /runs/2/?review=overturned /runs/2/?q=guarantee
    /runs/2/?q=nowhere /runs/2/cases/50000/ /runs/2/trust/ /runs/compare/?a=1&b=2
    /runs/compare/case/?a=1&b=2&case=case-50000 /review/ /review/?run=2 /activity/
    /datasets/ /datasets/2/ /datasets/2/?tag=ko /datasets/2/?q=nowhere /datasets/2/delete/
    /rubrics/ /rubrics/1/ /rubrics/1/edit/ /rubrics/2/edit/ /judges/
    /api/v1/runs/ /api/v1/runs/2/ /api/v1/runs/2/results/ /api/v1/runs/2/results/?status=FAIL
    /api/v1/runs/2/reviews/ /api/v1/runs/2/reviews/queue/ /api/v1/runs/2/trust/
    /api/v1/runs/2/compare/?baseline=1 /api/v1/datasets/2/cases/ /api/v1/rubrics/
""".split()  # noqa: SIM905
DECISIONS = 2_000
# The rows are in the first response, so they show once it is parsed and painted.
PAINTED_AND_PARSED = """Math.max(
    performance.getEntriesByName("first-contentful-paint")[0].startTime,
    performance.getEntriesByType("navigation")[0].domContentLoadedEventEnd,
)"""


def main(folder: Path, options: Namespace) -> None:
    with copy_of("history", folder, options) as home, serving(home) as site:
        client = site.client()
        _editor(client)
        _carried_decision(client)
        _decisions(client)
        for path in PATHS:
            report_time(path, partial(client.get, path))
        for text in ("nowhere", "refund within"):
            report_time(f"a search for “{text}”, to the end", partial(_search, client, text), 3)
    _first_rows(folder)


def _search(client: httpx2.Client, text: str) -> httpx2.Response:
    """No case holds either text, but every block of cases has the second one's words."""
    response = client.get("/api/v1/datasets/2/cases/", params={"search": text})
    while following := response.json()["next"]:
        response = client.get(following)
    return response


def _editor(client: httpx2.Client) -> None:
    large = {"name": "Large", "metrics": [inputs.judged(f"m{n}", rules=20) for n in range(20)]}
    client.post("/api/v1/rubrics/import/", files={"file": json.dumps(large)}).raise_for_status()
    html = client.get("/rubrics/2/edit/").text
    metric = re.search(r'name="metric" value="(\w*)"', html)[1]
    rule = re.findall(r'id="(\w+)-notes"', html)[5]
    form = {"metric": metric, "node": rule, "action": "down"}
    report_time("editor, 20 × 20: move a rule", lambda: client.post("/rubrics/2/edit/", data=form))


def _carried_decision(client: httpx2.Client) -> None:
    decision = {"case": "case-1", "metric": "privacy", "action": "confirm"}
    decide = partial(client.post, "/api/v1/runs/3/reviews/", json=decision)
    report_time(f"a decision that carries forward to {SMALL_RUNS:,} runs", decide, 1)


def _decisions(client: httpx2.Client) -> None:
    """As the queue's form does it: each answer holds the next item."""
    html = client.get("/review/?run=2").text

    def decide() -> httpx2.Response:
        nonlocal html
        target, form = re.search(r'data-decide.*?hx-post="(.*?)"(.*?)</form>', html, re.S).groups()
        hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form)
        fields = {name: unescape(value) for name, value in hidden} | {"action": "confirm"}
        response = client.post(unescape(target), data=fields, headers={"HX-Request": "true"})
        html = response.text
        return response

    report_time(f"a decision and the next item, {DECISIONS:,} times", decide, DECISIONS)


def _first_rows(folder: Path) -> None:
    home = new_home(folder)
    rubric = inputs.write_rubric(folder / "checks.json", inputs.CHECKED)
    oracle(home, "run", rubric, inputs.write_cases(folder / "cases.jsonl", 1000))
    times = []
    with serving(home) as site:
        for _round in range(5):
            with site.page() as page:
                page.goto("/runs/1/", wait_until="networkidle")
                page.get_by_role("link", name="case-0", exact=True).wait_for()
                times.append(page.evaluate(PAINTED_AND_PARSED))
    median = statistics.median(times)
    print(f"{median:5.0f} ms, slowest {max(times):4.0f}, first rows of 1,000 cases in Chromium")
