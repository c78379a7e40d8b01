import io
import json
import re
import threading

import pytest
from django.urls import reverse

from rubrics_app.engine.checks.longer_than import LongerThan
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.files import parse_rubric
from rubrics_app.engine.targets.files import load_target
from rubrics_app.engine.targets.model import callable_target
from rubrics_app.versions import store
from runs_app.datasets import storing
from runs_app.datasets.cases import all_cases, find_page, tagged
from runs_app.datasets.models import CaseText, Dataset
from runs_app.execution.worker import drain
from runs_app.lifecycle.delete import delete_dataset, delete_run, finish_deletions
from runs_app.lifecycle.launch import AnswersOf, CaseFile, Settings, launch, start
from runs_app.lifecycle.resume import resume
from runs_app.models import Action, Run, State
from runs_app.reports.terminal import summary
from runs_app.results.answers import answers_as_dataset, copy_questions
from runs_app.results.explanation import explain_cases
from runs_app.results.recount import recount
from runs_app.reviews.deciding import Choice, decide
from runs_app.reviews.queue import Queue
from tests.fake_judge import MARKER, fails
from tests.support.runs import fresh, launch_run, make_dataset, make_run

pytestmark = pytest.mark.django_db

RULE = {"key": "rude", "if": "The output insults the user."}
RUBRIC = {"name": "Support", "metrics": [{"key": "tone", "rules": [RULE]}]}
BROKEN = (500, "Boom", {})


def questions(count):
    return [{"id": f"q{n}", "input": f"Q{n}", "tags": ["faq"]} for n in range(count)]


def statuses(run):
    return "".join(row.status[0] for row in run.results.order_by("position"))


def replying(bot, **replies):
    """By question. The others are answered well."""
    bot.respond = lambda heard: replies.get(
        heard.body["question"], {"answer": f"About {heard.body['question']}"}
    )


def resumed(run):
    resume(run, in_command=True)
    drain(run.pk)
    return fresh(run)


def test_each_run_asks_again_and_has_its_own_answers(bot, judge):
    first = make_run(RUBRIC, questions(3), judge, target=bot.target())
    replying(bot, Q1={"answer": f"Well {MARKER} zebra"})
    second = make_run(RUBRIC, questions(3), judge, target=bot.target(), baseline=first)
    assert (statuses(first), statuses(second), len(bot.heard)) == ("PPP", "PFP", 6)
    assert judge.calls == 4
    assert second.tallies[0].regressed == 1
    assert explain_cases(first, [1])[0].case.output == "About Q1"
    for run, found in [(first, []), (second, [1])]:
        page = find_page(run.dataset_id, run.dataset.cases.all(), text="zebra", limit=5)
        assert page.positions == found
    [listed] = Dataset.objects.all()
    assert not listed.has_outputs
    assert (str(second.dataset), listed.all_runs.count()) == ("cases@1", 2)
    assert (second.figures["answers"], second.figures["timed"]) == (3, 3)


def test_plain_questions_are_copied_as_those_with_outputs_are(bot, judge, monkeypatch):
    monkeypatch.setattr(storing, "COPIED_CASES", 2)
    plain = [case | {"Plan": "Gold", "labels": {"tone": "FAIL"}} for case in questions(3)]
    answered = [case | {"output": "Old", "model": "old"} for case in plain]
    target = load_target(json.dumps({"name": "b", "chat": {"base_url": judge.url, "model": "m"}}))

    def copied(cases):
        copy = copy_questions(make_dataset(cases), target)
        facts = copy.size, copy.columns, copy.tags, copy.models, copy.labelled, copy.ids_digest
        found = find_page(copy.pk, tagged(copy.pk, "faq"), text="q2", limit=5).positions
        return facts, found, list(all_cases(copy))

    assert copied(plain) == copied(answered)
    assert copied(plain)[1] == [2]


def test_a_run_tells_how_its_file_was_read_and_checks_each_case_once(bot, monkeypatch):
    rule = {"key": "long", "if": {"check": "longer_than", "limit": {"column": "limit"}}}
    rubric = parse_rubric({"name": "Short", "metrics": [{"key": "length", "rules": [rule]}]})
    checked = []
    monkeypatch.setattr(LongerThan, "validate", lambda _check, case: checked.append(case.id))
    file = io.BytesIO(b"Exported today\n\nid,input,limit\na,Hi,9\nb,Hello,9\nc,Hey,9\n")
    cases = CaseFile.read_as(file, "questions.csv", {"sample": 2})
    run = start(rubric, cases, Settings(target=bot.target()), publish=False, in_command=True)
    sample, header, question_set = run.given_dataset.notes
    assert ("sample" in sample, "question set" in question_set) == (True, True)
    assert (run.given_dataset.notes_for_a_run, len(checked)) == ([header], 2)


def test_awkward_replies_cost_no_other_case(bot, judge):
    odd = {"answer": "Half \ud83d and \0", "sources": ["\ud83d\0"]}
    deep = '{"answer": ' + "[" * 900 + "]" * 900 + "}"
    replying(bot, Q0=odd, Q1=deep, Q2={"answer": "x" * 1_100_000})
    run = make_run(RUBRIC, questions(4), judge, target=bot.target(context="$.sources"))
    assert (run.state, statuses(run)) == (State.FINISHED, "PEEP")


def test_launch_says_what_is_missing(bot, judge):
    with pytest.raises(InputError, match="--target"):
        launch_run(RUBRIC, questions(2), judge)
    with pytest.raises(InputError, match="needs the column “customer”"):
        launch_run(RUBRIC, questions(2), judge, target=bot.target(body={"id": "{{customer}}"}))


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"body": {"question": "{input}"}}, "write {{input}}"),
        ({"body": {"question": "{{input}", "id": "{{id}}"}}, "write {{input}}"),
        ({"body": {"question": "{{input}}", "history": "${messages}"}}, "write {{messages}}"),
        ({"body": {"question": "input", "chat": "{{session}}"}}, "sends nothing of a case"),
        ({"method": "GET", "body": None}, "sends nothing of a case"),
    ],
)
def test_a_target_that_would_not_be_sent_the_question_is_refused(bot, judge, request_, said):
    with pytest.raises(InputError, match=said):
        launch_run(RUBRIC, questions(2), judge, target=bot.target(**request_))


@pytest.mark.parametrize("column", ["user_turn", "User Turn", "users_turns", "usr_turns"])
def test_misnamed_turns_are_refused_unless_they_are_sent_another_way(bot, judge, column):
    cases = [{"input": "Hi", column: "And my refund?", "user_type": "new", "num_user_turns": 2}]
    with pytest.raises(InputError, match=f"“{column}” would not be sent"):
        launch_run(RUBRIC, cases, judge, target=bot.target())
    target = bot.target(body={"question": "{{" + column + "}}"})
    assert statuses(make_run(RUBRIC, cases, judge, target=target)) == "P"


def test_turns_may_come_before_a_chat_and_are_sent_without_an_earlier_blank_reply(bot, judge):
    earlier = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": ""}]
    cases = [{"user_turns": ["Hey"]}, {"messages": earlier, "output": "", "user_turns": ["Hi"]}]
    cases.append({"input": "Hello", "output": "An earlier answer."})
    make_run(RUBRIC, cases, judge, target=bot.target(body={"question": "{{messages}}"}))
    assert [len(heard.body["question"]) for heard in bot.heard] == [1, 1, 1]


def test_a_second_target_is_not_held_to_the_first_ones_sources(bot, judge):
    bot.respond = lambda _: {"answer": "Yes", "sources": ["The policy."]}
    first = make_run(RUBRIC, questions(1), judge, target=bot.target(context="$.sources"))
    settings = Settings(endpoints=[judge.endpoint()], target=bot.target())
    second = start(first.snapshot, AnswersOf(first), settings, publish=False)
    assert [case.text("context") for case in all_cases(second.dataset)] == [""]


def test_other_braces_are_sent_as_they_are(bot, judge):
    body = {"question": "{{input}}", "query": "{ chat {id} {text} }"}
    assert statuses(make_run(RUBRIC, questions(1), judge, target=bot.target(body=body))) == "P"
    assert bot.heard[0].body["query"] == body["query"]


def test_a_failure_costs_its_own_case_and_resume_asks_only_that(bot, judge, admin_client):
    good = make_run(RUBRIC, questions(3), judge, target=bot.target())
    replying(bot, Q1=BROKEN)
    run = make_run(RUBRIC, questions(3), judge, target=bot.target(), baseline=good)
    assert (statuses(run), run.state, run.exit_code) == ("PEP", State.FINISHED, 3)
    why = explain_cases(run, [1])[0].results[0].explanation.rationale
    assert why == "The target gave no answer. It replied with HTTP 500. (Boom)"
    pages = [admin_client.get(reverse("run-case", args=[run.pk, at])).text for at in (0, 1)]
    assert ["Overturn" in page for page in pages] == [True, False]
    assert all(item.position != 1 for item in Queue(run).items(limit=9))
    replying(bot, Q1={"answer": MARKER})
    bot.heard.clear()
    run = resumed(run)
    assert (statuses(run), len(bot.heard), run.tallies[0].regressed) == ("PFP", 1, 1)
    assert (run.figures["answers"], run.figures["failed"]) == (3, 0)
    assert not recount(run.pk)


def test_a_bot_that_fails_every_call_stops_the_run(bot, judge):
    bot.respond = lambda _: BROKEN
    run = make_run(RUBRIC, questions(250), judge, target=bot.target())
    assert (run.state, run.exit_code) == (State.PAUSED, 3)
    assert "in a row. It replied with HTTP 500" in run.cause
    assert statuses(run) == "E" * len(bot.heard)
    assert len(bot.heard) <= 12
    replying(bot)
    assert statuses(resumed(run)) == "P" * 250


def test_quick_failures_do_not_stop_a_bot_that_is_slow_to_answer(bot, judge):
    enough_failed = threading.Event()

    def respond(heard):
        if heard.body["question"] == "Q0":
            enough_failed.wait(10)
            return {"answer": "Here"}
        if len(bot.heard) > 5:
            threading.Timer(0.3, enough_failed.set).start()
        return BROKEN

    bot.respond = respond
    run = make_run(RUBRIC, questions(20), judge, target=bot.target(concurrency=2))
    assert (run.state, statuses(run)) == (State.FINISHED, "P" + "E" * 19)


def test_scripted_turns_are_judged_as_a_conversation(bot, judge):
    rubric = RUBRIC | {"metrics": [{"key": "tone", "scope": "conversation", "rules": [RULE]}]}
    judge.script("About One", fails("About One"))
    cases = [{"user_turns": ["One", "Two"]}, {"user_turns": ["Three", "Four"]}]
    run = make_run(rubric, cases, judge, target=bot.target())
    case = next(all_cases(run.dataset))
    assert (statuses(run), case.output) == ("FP", "About Two")
    assert [turn.role for turn in case.messages] == ["user", "assistant"] * 2


def test_answers_are_judged_again_without_the_bot(bot, judge):
    replying(bot, Q1=BROKEN)
    run = make_run(RUBRIC, questions(3), judge, target=bot.target())
    other = {"name": "Other", "metrics": [{"key": "shape", "rules": [RULE | {"key": "curt"}]}]}
    settings = Settings(endpoints=[judge.endpoint()])
    again = launch(store(parse_rubric(other)), answers_as_dataset(run), settings)
    drain()
    assert (statuses(again), len(bot.heard)) == ("PEP", 3)
    assert again.figures == run.figures


def test_old_outputs_and_their_labels_are_set_aside(bot, judge):
    cases = [{"input": "Q", "output": MARKER, "labels": {"tone": "FAIL"}, "cost": "9"}]
    run = make_run(RUBRIC, cases, judge, target=bot.target())
    [case] = all_cases(run.dataset)
    assert (statuses(run), case.labels, run.figures["cost"]) == ("P", {}, None)


def test_a_files_columns_give_figures(judge):
    cases = [
        {"input": "Q", "output": "A", "Latency MS": n * 100, "cost": "$0.01"} for n in range(1, 20)
    ]
    cases += [
        {"input": "Q", "output": "A", "Latency MS": "2,000"},
        {"input": "Q", "output": "A", "Latency MS": "n/a"},
    ]
    figures = make_run(RUBRIC, cases, judge).figures
    assert [figures[n] for n in ("timed", "median_ms", "p95_ms", "cost")] == [20, 1050, 1900, 0.19]


def test_a_program_runs_only_in_the_command(judge, tmp_path):
    (tmp_path / "bot.py").write_text("raise SystemExit")
    target = load_target("{name: p, python: bot.py:answer}", folder=tmp_path)
    run = make_run(RUBRIC, questions(2), judge, target=target)
    assert (run.state, run.answers.count()) == (State.PAUSED, 0)
    with callable_target(lambda case: case["input"]) as target:
        settings = Settings(endpoints=[judge.endpoint()], target=target)
        run = launch(run.snapshot, make_dataset(questions(2)), settings, in_command=True)
        drain(run.pk)
    assert statuses(run) == "PP"


def test_answers_go_with_their_run_and_their_dataset(bot, judge):
    first, second = (make_run(RUBRIC, questions(2), judge, target=bot.target()) for _ in "ab")
    finish_deletions()
    delete_run(first)
    assert Dataset.with_hidden.count() == 2
    assert [case.output for case in all_cases(second.dataset)] == ["About Q0", "About Q1"]
    delete_dataset(Dataset.objects.get())
    assert not (Run.with_hidden.exists() or Dataset.with_hidden.exists())
    assert not CaseText.objects.exists()


def test_pages_and_reports_show_the_targets_figures_apart_from_the_judges(bot, judge, admin_client):
    bot.respond = lambda heard: {"answer": "Fine", "usd": 0.25, "tokens": 700}
    target = bot.target(cost="$.usd", prompt_tokens="$.tokens")
    run = make_run(RUBRIC, questions(2), judge, target=target)
    listed = Dataset.objects.get()
    page = admin_client.get(run.get_absolute_url()).text
    assert "Median latency" in page
    assert "Tokens in <b>1,400</b>" in page
    assert "Cost <b>0.50</b>" in page
    assert f'href="{listed.get_absolute_url()}">cases@1<' in page
    trend = admin_client.get(reverse("rubric-runs", args=[run.snapshot.rubric_id])).text
    assert f"<title>{run}: 0.25</title>" in trend
    assert run.get_absolute_url() in admin_client.get(f"/runs/?dataset={listed.pk}").text
    assert re.search(
        r"Target: 2 answers, median .*, 1,400 tokens, cost 0.50\nJudge: ", summary(run)
    )


def test_a_decision_carries_to_the_same_answer_and_never_to_a_failed_call(bot, judge, admin_user):
    replying(bot, Q0={"answer": MARKER}, Q1={"answer": ""})
    first = make_run(RUBRIC, questions(2), judge, target=bot.target())
    replying(bot, Q0={"answer": MARKER}, Q1=BROKEN)
    second = make_run(RUBRIC, questions(2), judge, target=bot.target())
    overturn = Choice(Action.OVERTURN, "Fine.", status="PASS")
    for position in (0, 1):
        decide(first, position, "tone", overturn, admin_user)
    third = make_run(RUBRIC, questions(2), judge, target=bot.target())
    assert list(map(statuses, (first, second, third))) == ["PP", "PE", "PE"]
    with pytest.raises(InputError, match="nothing to review"):
        decide(second, 1, "tone", overturn, admin_user)
