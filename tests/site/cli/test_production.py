"""Exports that are cut down, real traces, and the nightly recipe in examples/."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.files import parse_rubric
from rubrics_app.versions import store
from runs_app.datasets.cases import all_cases
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Run
from runs_app.results.baselines import find_baseline
from runs_app.results.filters import ResultFilter
from runs_app.results.regression_cases import add_to_dataset
from tests import ROOT
from tests.runs.datasets.files import cases_of, imported
from tests.support.programs import find_program
from tests.support.runs import drained, jsonl

from .test_recipes import Checkout, example

RULE = {"key": "days", "if": {"check": "regex", "pattern": "days"}}
RUBRIC = {"name": "Nightly", "metrics": [{"key": "brief", "rules": [RULE]}]}
ROWS = [
    {
        "id": f"r{n}",
        "answer": "Soon.",
        "meta": {"env": ["prod", "dev"][n % 2]},
        "tag": f"a, t{n % 5}",
    }
    for n in range(200)
]
CAPTURE = {
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "span_only",
}


@cache
def traces(convention, capture=True):
    bot = [sys.executable, "-m", "tests.support.traced_bot", convention]
    replies = ["내일 옵니다.", "In 90 days.", "call", "outage"]
    env = os.environ | (CAPTURE if capture else {})
    return subprocess.check_output([*bot, *replies], env=env, cwd=ROOT).decode()


def ids(rows, **options):
    return [case.id for case in cases_of(jsonl(rows), "rows.jsonl", **options)]


@pytest.fixture
def run(command, db):
    Path("rubric.json").write_text(json.dumps(RUBRIC))
    Path("rows.jsonl").write_text(jsonl(ROWS))
    return lambda *options, cases="rows.jsonl": command("run", "rubric.json", cases, *options)


def test_a_sample_says_what_it_left_out_in_the_page_and_every_report(run, client_as):
    reports = [f"--{name}={name}.out" for name in ("json", "junit", "markdown", "html")]
    done = run("--where", "meta.env=PROD", "--sample", "30", *reports)
    assert done.exit_code == 0
    sample = json.loads(Path("json.out").read_text())["sample"]
    assert [sample[name] for name in ("kept", "unmatched", "undrawn")] == [30, 100, 70]
    page = client_as("viewer").get(Run.objects.get().get_absolute_url()).content.decode()
    texts = [Path(f"{name}.out").read_text() for name in ("junit", "markdown", "html")]
    for text in (done.stdout, page, *texts):
        assert "This is a sample: 30 of the file" in text
        assert "with the seed 0: 70." in text
        assert "can ship" not in text
    assert "This sample meets the gate" in page
    assert "This sample meets the gate" in texts[-1]


def test_the_seed_and_the_ids_decide_the_sample(db):
    drawn = ids(ROWS, sample=20)
    assert len(drawn) == 20
    assert drawn == ids(ROWS[::-1], sample=20)[::-1] != ids(ROWS, sample=20, seed=1)
    assert len(ids(ROWS, sample=500)) == 200
    assert ids(ROWS[:20], where=["tags=t1", "tags=t2", "meta.env=dev"]) == [
        "r1",
        "r7",
        "r11",
        "r17",
    ]


def test_the_upload_page_takes_a_sample(client_as):
    client, file = client_as("editor"), SimpleUploadedFile("rows.jsonl", jsonl(ROWS).encode())
    preview = client.post("/datasets/new/", {"file": file}).url
    form = {"name": "rows", "where": "meta.env=dev\r\ntags=t1", "sample": "4"}
    assert b"This is a sample: 4 of" in client.post(preview, form).content
    page = client.post(preview, form | {"import": ""}, follow=True).content
    assert b"Left out by meta.env=dev, tags=t1: 180." in page
    imported(jsonl(ROWS), "rows.jsonl", name="rows")
    file.seek(0)
    preview = client.post("/datasets/new/", {"file": file}).url
    assert "stored as “rows (sample)”" in client.post(preview, form).text


def test_a_sample_takes_the_place_of_no_whole_run(run):
    for options in [], ["--sample", "500"]:
        run("--label", "branch=main", *options)
    whole, sampled = Run.objects.order_by("pk")
    assert (whole.dataset.sample, sampled.dataset.sample["kept"]) == (None, 200)
    assert find_baseline("branch=main", "Nightly") == whole
    run("--sample", "5")
    run(cases="rows")
    assert [str(each.dataset) for each in Run.objects.order_by("pk")] == [
        "rows@1",
        "rows (sample)@1",
        "rows (sample)@2",
        "rows@1",
    ]
    refused = run("--sample", "5", cases="rows")
    assert (refused.exit_code, "give the file" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("--where=env", "COLUMN=VALUE"),
        ("--where=env=prod", "“meta”"),
        ("--where=meta.env=x", "dev"),
    ],
)
def test_a_condition_that_keeps_nothing_is_bad_input(run, option, named):
    done = run(option)
    assert (done.exit_code, named in done.stderr, Run.objects.count()) == (2, True, 0)


def test_the_api_and_python_draw_the_same_sample(api_as, cli):
    body = {"name": "rows", "cases": ROWS, "where": ["meta.env=dev"], "sample": 7, "seed": 3}
    api = api_as("editor")
    made = api.post("/api/v1/datasets/", body, format="json").json()
    listed = api.get(f"/api/v1/datasets/{made['id']}/cases/").json()["results"]
    code = f"""if True:
        import json, rubric_oracle
        options = dict(where={{"meta.env": "dev"}}, sample=7, seed=3)
        report = rubric_oracle.evaluate({RUBRIC!r}, {ROWS!r}, **options)
        print(json.dumps([case["test_trace_id"] for case in report.as_dict()["cases"]]))"""
    assert json.loads(cli.python(code)) == [case["id"] for case in listed]
    assert len(listed) == 7


@pytest.mark.parametrize("convention", ["genai", "openinference"])
def test_each_call_to_a_model_is_a_case(convention, db):
    lines = traces(convention)
    dataset = imported(lines + lines, "traces.json")
    said, _wrong, called, failed = cases = list(all_cases(dataset))
    assert (said.output, said.text("system"), said.model) == ("내일 옵니다.", "Be brief.", "bot-1")
    assert [turn.role for turn in said.messages] == "system user assistant tool assistant".split()  # noqa: SIM905
    assert all(text in said.text("input") for text in ("주문 0?", "find", "Shipped."))
    assert [call.arguments for call in called.messages[-1].tool_calls] == [{"order": 7}]
    assert (failed.output, failed.text("span_status")) == ("", "error")
    assert said.text("service.name") == "support-bot"
    assert dataset.sample["kept"] == 4

    groups = [group for line in lines.splitlines() for group in json.loads(line)["resourceSpans"]]
    whole = json.dumps({"resourceSpans": [dict(reversed(g.items())) for g in groups]}, indent=2)
    assert cases_of(whole, "traces.json") == cases
    assert len(cases_of(lines, "traces.json", where=["span_status=ok", "model=bot-1"])) == 3
    with pytest.raises(InputError, match="not valid JSON"):
        imported(lines[:-50], "traces.json")


def said(text, role="assistant"):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def export(*spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def span_of(number, texts, status=0):
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in texts.items()]
    return {"spanId": str(number), "attributes": attributes, "status": {"code": status}}


CHAT = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": said("Refund?", "user")}
PLAIN = {"openinference.span.kind": "LLM", "input.value": "Refund?"}
ANSWERED = span_of(1, CHAT | {"gen_ai.output.messages": said("Yes.")})


@pytest.mark.parametrize(
    ("texts", "status", "output"),
    [
        (CHAT | {"gen_ai.output.messages": "[]"}, 0, ""),
        (CHAT | {"gen_ai.output.messages": said("Your ref")}, 2, ""),
        ({"gen_ai.operation.name": "chat"}, 2, ""),
        (PLAIN | {"output.value": ""}, 0, ""),
        (PLAIN | {"output.value": "[]"}, 0, "[]"),
    ],
)
def test_a_call_that_failed_or_said_nothing_is_a_blank_output(texts, status, output, db):
    cases = cases_of(export(ANSWERED, span_of(2, texts, status)), "traces.json")
    assert [case.output for case in cases] == ["Yes.", output]


def test_part_of_a_file_of_traces_goes_beside_the_whole(db):
    text = export(ANSWERED, span_of(2, CHAT, 2))
    whole, part = (imported(text, "t.json", where=where) for where in ([], ["span_status=ok"]))
    assert part.name == f"{whole.name} (sample)"


def test_a_sample_beside_a_whole_set_remembers_its_own_options(run):
    Path("rows.jsonl").write_text(jsonl(row | {"final": "In 3 days."} for row in ROWS))
    options = [], ["--sample=5", "--column=output=final"], ["--sample=6"], []
    assert [run(*each).exit_code for each in options] == [0, 1, 1, 0]


def test_a_failed_call_with_no_message_is_no_question_for_the_next_release(db):
    text = export(span_of(1, CHAT, 2), span_of(2, {"gen_ai.operation.name": "chat"}, 2))
    run = drained(launch(store(parse_rubric(RUBRIC)), imported(text, "t.json"), Settings()))
    assert run.gate == "BLOCK"  # An outage, in which every output is blank.
    added = add_to_dataset(run, "regressions", ResultFilter(), as_questions=True)
    assert [case.text("input") for case in all_cases(added.dataset)] == ["Refund?"]


def test_only_an_identical_span_is_a_repeat(db):
    other = span_of(1, CHAT | {"gen_ai.output.messages": said("No.")})
    with pytest.raises(InputError, match="“1”"):
        imported(export(ANSWERED, other), "traces.json")


def test_traces_without_messages_say_how_to_record_them(db):
    with pytest.raises(InputError, match="CAPTURE_MESSAGE_CONTENT=span_only"):
        imported(traces("genai", capture=False), "traces.json")


def test_the_nightly_recipe_alerts_and_keeps_each_failure_once(site, cli, judge):
    find_program("jq"), find_program("curl")
    site.api.post("judges/", json={"name": "team", "base_url": judge.url, "model": "m"})
    checkout = Checkout(cli, {"ORACLE_URL": site.url, "RUBRIC_ORACLE_TOKEN": site.token}, {})
    (checkout.folder / "nightly.yaml").write_text(json.dumps(RUBRIC))
    script, lines = example("nightly.sh"), traces("genai")
    good = lines.splitlines()[0]
    for export, code in (good, 0), (lines, 1), (lines, 1), ("", 2):
        (checkout.folder / "traces.json").write_text(export)
        done = checkout.shell(script)
        assert done.returncode == code, done.stderr
    [kept] = site.api.get("datasets/", params={"name": "regressions"}).json()["results"]
    assert (kept["size"], kept["has_outputs"]) == (2, False)


def test_an_agents_spans_can_be_chosen_in_place_of_its_calls(db):
    texts = {"openinference.span.kind": "AGENT", "input.value": "Hi", "output.value": "Hello"}
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in texts.items()]
    span = {"traceId": "a", "spanId": "b", "attributes": attributes}
    lines = traces("openinference") + jsonl(
        [{"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}]
    )
    assert imported(lines, "traces.json").sample["other_spans"] == 5
    [case] = cases_of(lines, "traces.json", where=["openinference.span.kind=AGENT"])
    assert (case.id, case.text("input"), case.output) == ("a-b", "Hi", "Hello")
