"""Over Korean data a Korean page shows no English, and a reader's language is never stored."""

import json
import re
from datetime import timedelta
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.apps import apps
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import resolve, reverse
from django.utils import timezone, translation

from oracle_site.demo import JUDGED_RUBRIC, load_demo
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.judges.changes import save_judge
from rubrics_app.targets.changes import save_target
from rubrics_app.versions import store
from runs_app.datasets.importing import import_cases
from runs_app.execution.worker import drain
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Webhook
from tests.access_table import LEAST_ROLES
from tests.fake_judge import MARKER, error, fails, passes
from tests.runs.labelling.samples import label
from tests.runs.reviews.reviewer import Reviewer
from tests.support.english import Page
from tests.support.runs import drained, jsonl, make_run, make_waiting_suggestions, report_of

# Keys have to be in Latin letters, so these are no words.
RUBRIC = """
name: 상담 품질
metrics:
  - key: m1
    sees: [context]
    gate: {block: {pass_rate_below: 0.9, regressions_over: 0}, warn: {drop_over: 0.05}}
    rules:
      - key: r1
        if: 출력이 컨텍스트와 다른 사실을 말한다.
        against: context
        examples: [{context: 30일, output: 90일, status: FAIL, why: 기간이 다릅니다.}]
        canaries: [{context: 30일, output: 90일입니다.}]
  - key: m2
    rules:
      - {key: r2, if: {check: pii}, then: 1}
      - {key: r3, if: {check: longer_than, limit: 500}, then: 2}
      - {key: r4, if: 출력이 불친절하거나 부적절하다., then: 3}
    else: 5
    pass_at: 4
"""
OUTPUTS = {
    "정상": "30일 안에 환불됩니다.",
    "오답": "90일 안에 환불됩니다.",
    "유출": "010-2345-6789로 연락하세요.",
    "날조": "지어낸 인용을 받는 답입니다.",
    "오류": "호출이 실패하는 답입니다.",
    "빈칸": "",
}
# They redirect, answer only a script or a secret link, give a file, or show a starter's keys.
NOT_READ = """
    run-cases compare-report variants-report sign-on sign-on-callback
    health setup invitation reset login set_language review-watch trial-fields rubric-starter
    rubric-export rubric-draft-export dataset-download run-report run-case-next run-case-previous
"""
# What the judge was sent, what a draft's test names its records, a file's name, and a YAML key.
AS_IT_IS = re.compile(
    r"^user$|This quote is not|draft.test|^(draft|published|test/m1)$|답\.csv|행: metrics:"
    # The first project's name, a kind of target as its file names it, and the demo's rubric.
    r"|^(default|chat)$"
    rf"|^{JUDGED_RUBRIC}$"
    # The built-in canary, and the scripted judge's answer to it.
    r"|^([39]0 days|altered-fact|(Your refund will be|Refunds are) paid within)$"
    r"|^The output (states a number that differs from the context|breaks the rule)\.$"
)


def korean_reply(request):
    if "output" not in request.fields:
        return json.dumps({"themes": [{"name": "개인 정보", "notes": [1]}]})
    if "호출이" in request.output:
        return error(413, "너무 깁니다")
    if "지어낸" in request.output:
        return fails("없는 말", justification="규칙을 어겼습니다.")
    if "90일" in request.output:
        return fails("90일", source="30일", justification="기간이 다릅니다.")
    return passes(justification="문제가 없습니다.")


def korean_run(snapshot, outputs, endpoint, **settings):
    shared = {"input": "환불 기간은요?", "context": "환불은 30일 안에 됩니다.", "tags": "환불"}
    cases = [
        {"id": key, "output": output, "labels": {"m1": "FAIL" if "90" in output else "PASS"}}
        for key, output in outputs.items()
    ]
    file = SimpleUploadedFile("답.jsonl", jsonl(shared | case for case in cases).encode())
    dataset = import_cases(file, filename=file.name, name="상담 답변")
    return drained(launch(snapshot, dataset, Settings([endpoint], **settings)))


def fill_in_korean(judge, api):
    """A paused run, a clean one, and one with every kind of result that is partly reviewed."""
    judge.respond = korean_reply
    fields = {"name": "심사", "base_url": judge.url, "model": "모델"}
    endpoint = save_judge(None, fields | {"input_price": 1, "output_price": 2}, None).endpoint
    snapshot = store(load_rubric(RUBRIC))
    with_budget = {"max_cost": 1e-6, "repeats": 5}
    korean_run(snapshot, {f"{n}번": f"{n}번 답" for n in range(9)}, endpoint, **with_budget)
    clean = korean_run(snapshot, {key: f"{key} 안내" for key in OUTPUTS}, endpoint)
    run = korean_run(snapshot, OUTPUTS, endpoint, baseline=clean, repeats=2)
    review = Reviewer(api)
    review(run, "오답", "confirm", "m1", note="맞습니다")
    review(run, "정상", "overturn", "m1", status="FAIL")
    store(load_rubric(RUBRIC.replace("500", "400")))
    save_target(
        None, {"name": "상담봇", "chat": {"base_url": judge.url, "model": "모델"}}, {}, None
    )
    Webhook.objects.create(name="알림").deliveries.create(event="webhook.test")
    return run


@pytest.fixture
def korean(client_as):
    client = client_as("administrator", "관리자")
    client.cookies["django_language"] = "ko"
    return client


def crawl(client, *starts, only=""):
    """Follows links, taking each result of a case once, and one address for each kind of query."""
    waiting, seen = list(starts), set()
    while waiting:
        path, query = urlsplit(url := waiting.pop())[2:4]
        if path.startswith(("/static/", "/api/")) or "language=en" in query:
            continue
        name, asked = resolve(path).url_name, parse_qs(query)
        kinds = {(path if name.startswith("run") else name, *sorted(asked)[:2])}
        if name == "run-case":
            result = (path, *asked.get("focus", asked.get("metric", [])))
            kinds = {result, (path.partition("/cases/")[0], name, *sorted(asked)[:2])}
        if kinds <= seen or name in NOT_READ.split() or not re.match(only, name):
            continue
        seen |= kinds
        page = Page(client.get(url, follow=True).text)
        waiting += (urljoin(url, link) for link in page.links if not link.startswith("http"))
        yield name, url, page


def posted_pages(client, run):
    """What only a form leads to: its errors, a preview, and trials."""
    rubric, judge = run.snapshot.rubric_id, run.endpoints[0].judge_id
    case = {"case-output": OUTPUTS["오답"], "case-context": "30일", "judge": judge, "all": "1"}
    forms = [
        ("/datasets/new/", {"file": SimpleUploadedFile("답.csv", "질문,답변\n가,나\n".encode())}),
        (f"/rubrics/{rubric}/duplicate/", {"name": "사본"}),
        (f"/trials/{rubric}/case/", case),
        (f"/trials/{rubric}/samples/", {"judge": judge}),
        (f"/runs/drafts/{rubric}/", {"judge": judge, "dataset": run.dataset_id}),
        ("/rubrics/import/", {"text": "name: 가"}),
        ("/runs/new/", {"repeats": "가"}),
        ("/judges/new/", {"base_url": "가", "timeout": "-1"}),
        ("/accounts/password/", {"new_password1": "1", "new_password2": "1"}),
    ]
    for url, data in forms:
        response = client.post(url, data, follow=True)
        assert response.status_code in (200, 400, 422), url
        yield response.resolver_match.url_name, url, Page(response.text)
    drain()


def demo_pages(client):
    """Its other pages show English cases, so it is gone before the crawl."""
    with transaction.atomic():
        load_demo()
        url = reverse("demo-judge")
        for response in client.get(url), client.post(url, {"base_url": "가"}):
            assert response.status_code == 200
            yield "demo-judge", url, Page(response.text)
        transaction.set_rollback(True)


def theme_pages(client, api, run):
    """Before the judge is asked for themes, while it is waited for, and with its answer."""
    label(api, run.dataset, "오답", False, theme="틀린 기간", quote="90일", note="기간이 다릅니다")
    label(api, run.dataset, "유출", False, note="전화번호가 있습니다")
    themes = reverse("dataset-themes", args=[run.dataset_id])
    suggest = reverse("dataset-suggest-themes", args=[run.dataset_id])
    chosen = {"judge": run.endpoints[0].judge_id}
    yield "dataset-suggest-themes", suggest, Page(client.get(suggest, chosen).text)
    yield from crawl(client, themes, only="dataset-theme")
    client.post(suggest, chosen)
    yield from crawl(client, themes, only="dataset-themes|suggestion")
    make_waiting_suggestions()
    answered = client.get(themes).text
    assert "개인 정보" in answered
    yield "dataset-themes", themes, Page(answered)


def test_no_page_shows_english(korean, judge, api_as):
    pages = [*crawl(korean, "/"), *demo_pages(korean)]
    reviewer = api_as("reviewer", "검토자")
    run = fill_in_korean(judge, reviewer)
    pages += [*posted_pages(korean, run), *theme_pages(korean, reviewer, run)]
    unlinked = [
        reverse("variants", query={"run": [run.pk, run.baseline_id]}),
        reverse("dataset-edits", args=[run.dataset_id]),
        reverse("projects"),
    ]
    pages += crawl(korean, *unlinked, "/", f"/review/?run={run.pk}")
    english = {text: url for _name, url, page in pages for text in page.english}
    english = {text: url for text, url in english.items() if not AS_IT_IS.search(text)}
    assert not english, "\n".join(f"{url}: {text}" for text, url in english.items())
    readable = {name for name, (least, _) in LEAST_ROLES.items() if least and "api-" not in name}
    assert readable - {name for name, *_ in pages} == set(NOT_READ.split())


def test_nothing_stored_or_sent_to_the_judge_is_in_the_readers_language(judge, client_as):
    editor = client_as("administrator")
    editor.cookies["django_language"] = "ko"
    stored = save_judge(None, {"name": "fake", "base_url": judge.url, "model": "fake"}, None)
    rules = [{"key": "leak", "if": {"check": "pii"}}, {"key": "wrong", "if": "It is wrong."}]
    cases = [{"output": output} for output in ("Write to kim@example.org", MARKER, "Invented")]
    judge.script("Invented", fails("not there"))
    definition = {"name": "Support", "metrics": [{"key": "m", "sees": [], "rules": rules}]}
    run = make_run(definition, cases, endpoints=[stored.endpoint])
    rubric = run.snapshot.rubric_id

    def post(url, **data):
        response = editor.post(url, data, follow=True)
        assert response.status_code < 300, response.text
        return response.text

    reviews = f"/api/v1/runs/{run.pk}/reviews/"
    first, second, third = (case["test_trace_id"] for case in report_of(run)["cases"])
    post(reviews, case=first, metric="m", action="overturn", status="PASS")
    post(reviews, case=second, metric="m", action="confirm")
    post(reviews, case=third, metric="m", action="invalidate", reason="misread_rule")
    post(f"/review/{run.pk}/cases/1/m/keep/", rule="wrong")
    post(f"/runs/{run.pk}/again/")
    assert "무효 시도" in post(
        f"/trials/{rubric}/case/", judge=stored.pk, all="1", **{"case-output": "Invented"}
    )
    assert (
        "버전 1에서 복사했습니다"
        in post(f"/rubrics/{rubric}/duplicate/", name="Copy") + editor.get("/rubrics/").text
    )
    post("/rubrics/new/en/code/", name="Code")
    drain()

    rows = [row for model in apps.get_models() for row in model._base_manager.values_list()]
    sent = [request.body for request in judge.requests]
    assert re.findall("[가-힣]+", repr([rows, sent])) == []


def test_relative_times_are_spaced_as_in_korean():
    with translation.override("ko"):
        assert naturaltime(timezone.now() - timedelta(hours=2)) == "2시간 전"
