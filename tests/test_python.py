"""`import rubric_oracle`, with its real helper process."""

import asyncio
import json
import os
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas
import pytest

import rubric_oracle
from rubric_oracle import InputError, assert_passes, evaluate
from tests import ROOT
from tests.fake_judge import error, fails, passes
from tests.site.cli.releases import ACCURACY, BAD, GOOD, PROMISES, RASH, cases, rubric
from tests.support.commands import FOREIGN, Cli

CHECKS = rubric(PROMISES | {"gate": {"block": {"pass_rate_below": 1}}})


@pytest.fixture(scope="module")
def shared_cli(tmp_path_factory, template_cli):
    """One data folder, so that one helper serves all these tests."""
    return Cli(tmp_path_factory.mktemp("python") / "home", template_cli)


@pytest.fixture(autouse=True)
def cli(shared_cli, monkeypatch):
    for name in [name for name in os.environ if name.startswith(FOREIGN)]:
        monkeypatch.delenv(name)
    for name, value in shared_cli.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(shared_cli.home.parent)
    return shared_cli


@pytest.fixture
def model(judge, request):
    """With a parameter of its own, no test finds another's verdicts."""
    parameters = {"user": request.node.name}
    return {"model": "fake-judge", "base_url": judge.url, "parameters": parameters}


def history(cli):
    return cli.python("""
        from rubrics_app.models import Rubric
        from runs_app.datasets.models import CaseText, Dataset
        from runs_app.models import Run
        print([rows.count() for rows in (
            Run.with_hidden, Dataset.with_hidden, CaseText.objects, Rubric.objects
        )])
    """)


def test_it_gives_the_commands_report_and_shares_only_the_cache(cli, judge, model, tmp_path):
    before, rows = history(cli), cases(GOOD, BAD, RASH)
    report = evaluate(rubric(), rows, **model, junit=tmp_path / "junit.xml")
    assert (report.gate, report.exit_code, report.run, history(cli)) == ("BLOCK", 1, None, before)
    assert "<failure" in (tmp_path / "junit.xml").read_text()
    assert "<mark" in report._repr_html_()
    assert list(report.to_pandas()["accuracy.status"]) == ["PASS", "FAIL", "PASS"]

    calls = len(judge.requests)
    (tmp_path / "rubric.json").write_text(json.dumps(rubric()))
    (tmp_path / "cases.json").write_text(json.dumps(rows))
    same_judge = ["--model", "fake-judge", "--base-url", judge.url]
    same_judge += ["--parameter", f"user={model['parameters']['user']}", "--json", "-"]
    written = json.loads(cli("run", "rubric.json", "cases.json", *same_judge, cwd=tmp_path).stdout)
    assert len(judge.requests) == calls
    assert report.as_dict().keys() == written.keys()
    assert report.as_dict()["cases"] == written["cases"]


def test_stored_names_and_baselines_are_read_without_being_changed(cli):
    named = CHECKS | {"name": "Stored"}
    first = evaluate(named, cases(GOOD, GOOD), store=True, labels={"branch": "main"})
    assert cli("report", first.run).returncode == 0
    before = history(cli)
    assert evaluate("Stored@1", "python").gate == "PASS"
    later = evaluate("Stored", cases(GOOD, RASH), baseline="branch=main").as_dict()
    assert (later["baseline"], later["metrics"]["promises"]["regressed"]) == (first.run, 1)
    assert evaluate("Stored", f"run:{first.run}").gate == "PASS"
    assert history(cli) == before
    assert cli("report", first.run).returncode == 0


@pytest.mark.parametrize("store", [False, True])
def test_a_case_that_the_baseline_lost_still_regresses(store):
    gate = {"block": {"regressions_over": 0, "lost_over": 1}}
    named = rubric(PROMISES | {"gate": gate}, name=f"Losing {store}")
    first = evaluate(named, cases(GOOD, GOOD), store=True)
    losing = evaluate(named, cases(GOOD), baseline=first.run, store=True)
    assert evaluate(named, cases(GOOD, RASH), baseline=losing.run, store=store).gate == "BLOCK"


def test_an_assertion_takes_no_baseline_since_it_would_lose_every_other_case():
    with pytest.raises(InputError, match="Give `baseline` to `evaluate`"):
        assert_passes(CHECKS, output=GOOD, baseline="branch=main")
    assert_passes(CHECKS, output=GOOD, baseline=None)


def test_a_stored_run_of_a_target_serves_as_cases_and_as_a_baseline():
    questions = [{"id": "a", "input": "Hi"}]
    first = evaluate(CHECKS, questions, target=lambda case: GOOD, store=True)
    assert list(evaluate(CHECKS, f"run:{first.run}").to_pandas()["output"]) == [GOOD]
    later = evaluate(CHECKS, questions, target=lambda case: RASH, baseline=first.run)
    assert later.as_dict()["metrics"]["promises"]["regressed"] == 1


def test_an_interruption_reaches_the_caller_and_the_next_call_works():
    def interrupted(case):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(CHECKS, [{"input": "Hi"}], target={"python": interrupted, "concurrency": 1})
    assert_passes(CHECKS, output=GOOD)


def test_assert_passes_fails_with_the_quote_and_on_anything_undecided(judge, model):
    assert_passes(rubric(ACCURACY | {"key": "facts"}), input="Hi", output=GOOD, **model)
    lenient = rubric(PROMISES)
    with pytest.raises(AssertionError, match=r"(?s)WARN  Support.*«guarantee»"):
        assert_passes(lenient, output=RASH)
    judge.respond = lambda request: error(400, "No.")
    with pytest.raises(AssertionError, match=r"(?s)INCONCLUSIVE.*HTTP 400"):
        assert_passes(rubric(), {"input": "Hi", "output": "Another answer."}, **model)


def test_an_assertion_asks_once_and_shares_its_verdicts(judge, model):
    judge.script("Unsure", fails("not in the output"))
    for _again in range(2):
        assert_passes(rubric(), input="Hi", output=GOOD, **model)
        with pytest.raises(AssertionError, match=r"(?s)BLOCK.*«"):
            assert_passes(rubric(), input="Hi", output=BAD, **model)
    rows = [{"input": "Hi", "output": each} for each in (GOOD, BAD)]
    assert evaluate(rubric(), rows, **model).gate == "BLOCK"
    assert (len(judge.requests), len(judge.canary_requests)) == (2, 2)
    with pytest.raises(AssertionError, match="INVALID"):
        assert_passes(rubric(), input="Hi", output="Unsure.", **model)
    assert len(judge.requests) == 2 + 3
    for case in ({"output": " "}, {"output": "", "target_error": "It was down."}):
        with pytest.raises(AssertionError):
            assert_passes(CHECKS, case)


def test_a_lazy_judge_fails_the_assertion_and_leaves_no_verdict(judge, model):
    with lazily(judge), pytest.raises(AssertionError, match="canary"):
        assert_passes(rubric(), input="Hi", output=BAD, **model)
    with pytest.raises(AssertionError, match="BLOCK"):
        assert_passes(rubric(), input="Hi", output=BAD, **model)


def test_a_target_is_called_in_this_process_and_its_faults_are_errors():
    threads = set()

    def answer(case):
        threads.add(threading.current_thread())
        return {"output": {"a": GOOD, "b": RASH}[case["input"]]}

    questions = pandas.DataFrame({"id": [7, 8, 9], "input": list("abc"), "n": [1, None, 3]})
    table = evaluate(CHECKS, questions, target={"python": answer, "concurrency": 1}).to_pandas()
    assert list(table["promises.status"]) == ["PASS", "FAIL", "ERROR"]
    assert (list(table["id"]), table["n"].sum()) == (["7", "8", "9"], 4)
    assert "KeyError: 'c'" in table["promises.rationale"][2]
    assert_passes(CHECKS, input="a", target=answer)
    assert threads == {threading.current_thread()}


def test_a_data_frame_keeps_its_blanks_and_its_index():
    questions = pandas.DataFrame({"question": ["A", "B"], "note": [RASH, None]}, index=[10, 20])
    table = evaluate(CHECKS, questions, target=lambda case: case["note"] or GOOD).to_pandas()
    assert dict(table["promises.status"]) == {10: "FAIL", 20: "PASS"}
    assert table["latency_ms"].min() >= 0
    with pytest.raises(AssertionError, match=r"KeyError: 'question'.*dict of: input, note"):
        assert_passes(CHECKS, questions.loc[10], target=lambda case: case["question"])


def test_a_run_that_is_not_stored_has_no_number_and_no_link(monkeypatch, tmp_path):
    monkeypatch.setenv("RUBRIC_ORACLE_URL", "https://oracle.example.com")
    for store in (False, True):
        report = evaluate(CHECKS, cases(RASH), store=store, markdown=tmp_path / "out.md")
        for text in (report._repr_html_(), (tmp_path / "out.md").read_text()):
            assert ("oracle.example.com" in text, bool(re.search(r"Run \d", text))) == (
                store,
                store,
            )


def test_a_function_check_runs_in_this_process():
    seen = []

    def shouts(case):
        seen.append(case["output"])
        return [(0, 2)] if case["output"].isupper() else False

    rule = {"key": "shouts", "if": {"check": "function", "ref": shouts}}
    tone = rubric({"key": "tone", "rules": [rule]})
    assert_passes(tone, output="Fine.")
    with pytest.raises(AssertionError, match="«NO» WAY"):
        assert_passes(tone, output="NO WAY")
    assert set(seen) == {"Fine.", "NO WAY"}


def test_a_file_is_run_once_and_again_after_an_edit(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = tmp_path / "edited.py"
    source = "asked = []\ndef bot(case):\n    asked.append(1)\n    return f'%s {len(asked)}'\n"

    def answer():
        report = evaluate(CHECKS, [{"input": "Hi"}], target={"python": f"{file}:bot"})
        return report.to_pandas()["output"][0]

    file.write_text(source % "Old")
    assert [answer(), answer()] == ["Old 1", "Old 2"]
    file.write_text(source % "New")
    assert answer() == "New 1"


def test_a_function_that_fails_is_not_called_a_blank_field():
    rule = {"key": "own", "if": {"check": "function", "ref": lambda case: 1 / 0}}
    with pytest.raises(AssertionError, match="because the function of rule own failed"):
        assert_passes(rubric({"key": "tone", "rules": [rule]}), output="Fine.")


def test_an_assertion_says_what_a_stored_run_of_the_same_case_says(judge, model):
    """The one is held in memory, and the other goes through the tables."""

    def said(**options):
        with pytest.raises(AssertionError) as failure:
            assert_passes(rubric(name="Alike"), input="Hi", **options, no_cache=True, **model)
        return re.sub(r"^.*?\n|latency .*", "", str(failure.value))

    def down(case):
        raise OSError("No route.")

    for options in (
        {"output": BAD + RASH, "repeats": 2},
        {"output": BAD, "second_opinion": "other", "combined": True},
        {"target": lambda case: BAD},
        {"target": down},
    ):
        assert said(**options) == said(**options, store=True)


def test_an_assertion_heeds_a_second_opinion_and_a_reviewer(cli, judge, model):
    named = rubric(ACCURACY | {"key": "reviewed"}, name="Reviewed")
    case = {"input": "Hi", "output": BAD}
    first_opinion = judge.respond
    judge.respond = lambda r: passes() if r.body["model"] == "kind" else first_opinion(r)
    assert_passes(named, case, second_opinion="kind", **model)
    stored = evaluate(named, [case], store=True, **model)
    assert stored.gate == "BLOCK"
    cli.python(f"""
        from runs_app.models import Action, Run
        from runs_app.reviews.deciding import Choice, decide
        choice = Choice(Action.OVERTURN, status="PASS")
        decide(Run.objects.get(pk={stored.run}), 0, "reviewed", choice, None)
    """)
    assert_passes(named, case, **model)
    for _unstored in range(stored.run):  # None of them may pass for the run that was reviewed.
        [result] = evaluate(named, [case], **model).as_dict()["cases"]
        assert result["evaluation_metrics"]["reviewed"]["review"]["carried"]


@contextmanager
def lazily(judge):
    respond, judge.respond, judge.catches_canary = judge.respond, lambda request: passes(), False
    yield
    judge.respond, judge.catches_canary = respond, True


@pytest.mark.parametrize("asserts", [False, True])
@pytest.mark.parametrize(
    "options", [{"model": "first", "second_opinion": "fake-judge"}, {"no_cache": True}]
)
def test_a_new_catch_does_not_clear_what_was_judged_beside_a_stored_miss(
    judge, model, options, asserts
):
    case = {"input": "Hi", "output": BAD}
    with lazily(judge):
        assert evaluate(rubric(), [case], store=True, **model).gate == "INCONCLUSIVE"
    other = case if "second_opinion" in options else case | {"output": BAD + GOOD}
    if asserts:
        with pytest.raises(AssertionError, match="BLOCK"):
            assert_passes(rubric(), other, **model | options)
    else:
        assert evaluate(rubric(), [other], **model | options).gate == "BLOCK"
    assert evaluate(rubric(), [case], **model).gate == "BLOCK"


def test_an_unstored_run_reads_a_file_as_the_command_would_and_a_list_afresh(cli):
    row = {"input": "Hi", "output": GOOD, "final": RASH}
    Path("drafts.json").write_text(json.dumps([row]))
    for given in ("drafts.json", [row]):
        assert evaluate(CHECKS, given, columns={"output": "final"}, store=True).gate == "BLOCK"
    with pytest.warns(UserWarning, match="final"):
        assert evaluate(CHECKS, "drafts.json").gate == "BLOCK"
    assert evaluate(CHECKS, [row], store=True).gate == "PASS"


def test_a_samples_answers_are_still_a_sample():
    questions = [{"input": f"Q{n}"} for n in range(3)]
    first = evaluate(CHECKS, questions, target=lambda case: GOOD, sample=2, store=True)
    assert evaluate(CHECKS, f"run:{first.run}").as_dict()["sample"]["rows"] == 3


def test_a_new_output_asks_the_canary_again_and_a_lazy_judge_shows(judge, model):
    assert_passes(rubric(), input="Hi", output=GOOD, **model)
    judge.catches_canary, judge.respond = False, lambda request: passes()
    assert_passes(rubric(), input="Hi", output=GOOD, **model)
    for _again in range(2):
        with pytest.raises(AssertionError, match="canary"):
            assert_passes(rubric(), input="Hi", output=BAD, **model)


CALL = {"name": "refund", "arguments": {"amount": 400}}
LARGE = {"check": "number", "path": "$[*].arguments.amount", "over": 100}
CALLS = rubric({"key": "calls", "scope": "tool_calls", "rules": [{"key": "large", "if": LARGE}]})
STEPS = [
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
    {"role": "tool", "content": "ok"},
    {"role": "assistant", "content": "Done."},
]


@pytest.mark.parametrize(
    "reply",
    [
        {"output": "Done.", "tool_calls": [CALL]},
        {"tool_calls": [CALL]},
        {"output": "Done.", "toolCalls": [CALL]},
        {"output": "Done.", "tool_calls": [{"name": "refund", "parameters": {"amount": 400}}]},
        {"output": "Done.", "messages": STEPS[:2]},
        {"messages": [{"role": "user", "content": "Refund me."}, *STEPS]},
        STEPS[0],
    ],
)
@pytest.mark.parametrize(
    "asked", [{"input": "Refund me."}, {"messages": [{"role": "user", "content": "Refund me."}]}]
)
def test_an_output_in_a_targets_form_keeps_its_calls(asked, reply):
    with pytest.raises(AssertionError, match="«400»"):
        assert_passes(CALLS, **asked, output=reply)
    assert "«400»" in repr(evaluate(CALLS, [asked | {"output": reply}]))


def test_calls_under_another_key_do_not_pass_for_none():
    reply = {"output": "Done.", "actions": [{"name": "refund", "args": {"amount": 400}}]}
    said = re.escape("a tool call at `$.actions[0]`")
    with pytest.raises(InputError, match=said):
        assert_passes(CALLS, output=reply)
    with pytest.raises(AssertionError, match=said):
        assert_passes(CALLS, input="Refund me.", target=lambda case: reply)
    assert_passes(CHECKS, output=reply)


def test_a_report_is_true_only_if_its_gate_lets_the_release_through():
    assert evaluate(CHECKS, [{"output": GOOD}])
    assert not evaluate(CHECKS, [{"output": RASH}])


def test_any_other_dict_is_an_output_in_json():
    with pytest.raises(AssertionError, match='"promise": "We «guarantee»'):
        assert_passes(CHECKS, output={"promise": RASH})


def test_a_keyword_that_nothing_reads_is_refused():
    with pytest.raises(InputError, match="Did you mean “tool_calls”"):
        assert_passes(CALLS, output="Done.", tool_call=[CALL])
    with pytest.raises(InputError, match="“tool_call” would not be read"):
        assert_passes(CALLS, {"output": "Done.", "tool_call": [CALL]})
    with pytest.raises(InputError, match="must have a name"):
        assert_passes(CALLS, output={"output": "Done.", "tool_calls": [{"arguments": {}}]})
    with pytest.raises(InputError, match="“calls” is neither"):
        assert_passes(CALLS, output="Done.", calls=[CALL])
    with pytest.raises(InputError, match="Did you mean “repeats”"):
        assert_passes(CHECKS, input="Hi", target=lambda case: GOOD, repeat=2)
    assert_passes(CHECKS, {"note": "Kept."}, question="Hi", output=GOOD, latency_ms=3)
    assert_passes(CHECKS, input="Hi", items=[1.5], target=lambda case: f"{sum(case['items'])}")


def test_a_target_may_stream_its_answer():
    async def slowly(case):
        for piece in RASH:
            yield piece

    for target in (slowly, lambda case: (piece for piece in RASH)):
        with pytest.raises(AssertionError, match="We «guarantee» it"):
            assert_passes(CHECKS, input="Hi", target=target)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_hung_function_is_an_error(concurrency):
    released = threading.Event()

    def hangs(case):
        return released.wait() if case["input"] == "hang" else GOOD

    rows = [{"input": "hang"}, {"input": "Hi"}]
    target = {"python": hangs, "concurrency": concurrency, "timeout": 1}
    table = evaluate(CHECKS, rows, target=target).to_pandas()
    assert list(table["promises.status"]) == ["ERROR", "PASS"]
    assert "timed out" in table["promises.rationale"][0]
    rule = {"key": "slow", "if": {"check": "function", "ref": hangs, "timeout": 0.1}}
    with pytest.raises(AssertionError, match=r"did not return within 0\.1 seconds"):
        assert_passes(rubric({"key": "own", "rules": [rule]}), input="hang", output=GOOD)
    released.set()


def test_it_works_inside_a_running_loop_and_from_several_threads():
    loops = []

    async def answer(case):
        loops.append(asyncio.get_running_loop())
        return GOOD

    async def notebook():
        assert evaluate(CHECKS, [{"input": "Hi"}], target=answer).gate == "PASS"
        await rubric_oracle.assert_passes_async(CHECKS, input="Hi", target=answer)
        assert loops[1] is asyncio.get_running_loop()

    asyncio.run(notebook())
    with ThreadPoolExecutor(2) as pool:
        reports = pool.map(lambda output: evaluate(CHECKS, cases(output)), [GOOD, RASH] * 2)
        assert [report.exit_code for report in reports] == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("given", "options", "named"),
    [
        ("missing.csv", {}, "no file missing.csv"),
        ([], {}, "no cases"),
        ([{"input": "Hi"}], {}, r'^These cases.*\(`target`\).*columns={"output": "NAME"}'),
        ([{"output": "Hi"}, {"other": "Hi"}], {}, "^Case 2: "),
        ([{"output": object()}], {}, "type object"),
        (cases(GOOD), {"repeat": 2}, "no option “repeat”"),
        (cases(GOOD), {"target": [print, print]}, "make a call for each"),
        (cases(GOOD), {"repeats": "many"}, "not a valid integer"),
        (cases(GOOD), {"judge": "nobody"}, "no judge named"),
    ],
)
def test_bad_input_is_named_and_the_next_call_works(given, options, named):
    with pytest.raises(InputError, match=named):
        evaluate(CHECKS, given, **options)
    assert_passes(CHECKS, output=GOOD)


def test_a_key_is_read_when_the_call_is_made(judge, model, monkeypatch):
    assert_passes(CHECKS, output=GOOD)
    monkeypatch.setenv("LATE_KEY", "late-key-0123")
    evaluate(rubric(), cases(GOOD), **model, api_key_env="LATE_KEY")
    assert judge.requests[-1].headers["Authorization"] == "Bearer late-key-0123"


HOST = """
import os, sys
import rubric_oracle
assert {"django", "openai", "pydantic"}.isdisjoint(sys.modules)
import django, openai
django.setup()
openai.api_key = "the-hosts-own"
before = dict(os.environ)
report = rubric_oracle.evaluate(
    "rubric.json", [{"input": "Hi"}], target="bot.yaml", model="fake-judge", base_url=sys.argv[1]
)
assert (openai.api_key, dict(os.environ)) == ("the-hosts-own", before)
assert "oracle_site" not in sys.modules
print(report.gate, report.to_pandas()["output"][0])
"""


def test_a_project_with_its_own_django_and_openai_is_not_disturbed(cli, judge, tmp_path):
    files = {
        "own_settings.py": "SECRET_KEY = 'x'\nGREETING = 'Hello there.'",
        "bot.py": "from django.conf import settings\ndef answer(case): return settings.GREETING",
        "bot.yaml": "name: own\npython: bot.py:answer",
        "rubric.json": json.dumps(rubric()),
        "host.py": HOST,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-W", "error::ResourceWarning", "host.py", judge.url]
    done = cli.run(command, {"DJANGO_SETTINGS_MODULE": "own_settings"}, cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("PASS Hello there.\n", "")


def test_the_first_example_in_the_docs_passes_under_xdist(cli, tmp_path):
    page = (ROOT / "docs/python.md").read_text("utf-8")
    (tmp_path / "test_bot.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    (tmp_path / "my_bot.py").write_text("def answer(question): return 'In 30 days.'")
    (tmp_path / "rubric.yaml").write_text(json.dumps(CHECKS))
    done = cli.run([sys.executable, "-m", "pytest", "-n", "2", "-q"], cwd=tmp_path)
    assert "2 passed" in done.stdout, done.stdout
