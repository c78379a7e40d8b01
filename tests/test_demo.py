import httpx2
import pytest

from oracle_site.demo import FILES, bot, load_demo
from rubrics_app.engine.lint import lint
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.judges.models import Judge
from rubrics_app.targets.models import StoredTarget
from runs_app.datasets.models import Dataset
from runs_app.models import Run
from tests.fake_replies import error
from tests.support.runs import drained, report_of

pytestmark = pytest.mark.django_db
FORM = "/demo/judge/"


def blocked_run():
    load_demo()
    return Run.objects.get(gate="BLOCK")


def test_the_newer_release_is_blocked_with_its_words_in_both_languages():
    load_demo()
    load_demo()
    older, newer = Run.objects.order_by("pk")
    results = (r for case in report_of(newer)["cases"] for r in case["evaluation_metrics"].values())
    quotes = {violation["violation_quote"] for r in results for violation in r["violations"]}
    assert (older.gate, newer.gate) == ("PASS", "BLOCK")
    assert {"guarantee", "무조건", "buyer77@example.org", "207", "110000"} <= quotes
    assert not Judge.objects.exists()


def test_the_gate_comes_from_what_the_bot_answers(monkeypatch):
    monkeypatch.setitem(bot.RELEASES, "1.5", bot.Bot(refunds_whole_order=True))
    assert [reason.metric for reason in blocked_run().gate_result().reasons] == ["tools"]


def test_a_visitor_launches_the_bot_from_the_form_after_a_restart(client_as):
    blocked, client = blocked_run(), client_as("editor")
    bot.start_bot.cache_clear()
    load_demo()
    assert "support-bot-1.4" in client.get("/targets/").text
    form = {"token": "t", "rubric": blocked.snapshot.rubric_id, "repeats": 1}
    for target, gate in zip(StoredTarget.objects.all(), ["PASS", "BLOCK"], strict=True):
        assert target.base_url.startswith(bot.start_bot())
        for dataset in Dataset.objects.all():
            client.post("/runs/new/", form | {"target": target.pk, "dataset": dataset.pk})
            run = drained(Run.objects.latest("pk"))
            assert (run.given_dataset, run.target.name, run.gate) == (dataset, target.name, gate)
    client.post(f"/runs/{blocked.pk}/again/")
    again = drained(Run.objects.latest("pk"))
    assert (again.pk, again.gate) == (run.pk + 1, "BLOCK")
    assert again.target.url.startswith(bot.start_bot())


def test_the_bot_says_what_it_takes():
    reply = httpx2.post(f"{bot.start_bot()}1.4", json={"input": "Hello"})
    assert (reply.status_code, "messages" in reply.text) == (400, True)


def test_one_form_adds_a_judge_and_starts_one_run(judge, client_as):
    blocked, client = blocked_run(), client_as("administrator")
    for page in ("/runs/", blocked.get_absolute_url()):
        assert FORM in client.get(page).text
    given = {"base_url": judge.url, "model": "fake-judge"}
    first, second = (client.post(f"{FORM}?preset=vllm", given) for _click in range(2))
    run = drained(Run.objects.exclude(judges=[]).get())
    assert first.url == second.url == run.get_absolute_url()
    assert (run.state, run.size, run.target) == ("finished", 20, None)
    assert sum(tally.skipped for tally in run.tallies) == 0
    assert Judge.objects.get().concurrency == 32
    assert f"answers_of={blocked.pk}" in client.get(FORM).url


def test_an_editor_gets_the_launch_form_and_adds_no_judge(judge, client_as):
    blocked = blocked_run()
    response = client_as("editor").post(FORM, {"base_url": judge.url, "model": "fake-judge"})
    assert f"answers_of={blocked.pk}&rubric=" in response.url
    assert not Judge.objects.exists()


@pytest.mark.parametrize("name", ["checks.yaml", "judged.yaml"])
def test_the_rubrics_are_lint_clean(name):
    assert lint(load_rubric((FILES / name).read_bytes())) == []


def test_a_judge_that_does_not_work_is_not_saved(judge, client_as):
    blocked_run()
    given = {"base_url": judge.url, "model": "fake-judge", "api_key": "sk-mistyped"}
    judge.catches_canary = False
    judge.script("", error(401, "Incorrect API key provided."))
    page = client_as("administrator").post(FORM, given).text
    assert "It does not work yet" in page and "sk-mistyped" not in page
    assert (Judge.objects.count(), Run.objects.count()) == (0, 2)
