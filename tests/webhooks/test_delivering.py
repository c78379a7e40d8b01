import json
import time
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from rubrics_app.engine.stored_messages import stored_message
from rubrics_app.projects import Project, in_project
from runs_app.execution.worker import drain
from runs_app.lifecycle.delete import delete_run
from runs_app.lifecycle.resume import cancel, pause
from runs_app.lifecycle.unstored import outside_history
from runs_app.models import Delivery, Webhook
from runs_app.webhooks import sending
from tests.fake_judge import MARKER, Http
from tests.runs.reviews.reviewer import Reviewer
from tests.runs.reviews.rubrics import SECRET as LEAK
from tests.runs.reviews.rubrics import bad, case, good, rubric
from tests.support.programs import free_port, wait_for
from tests.support.runs import launch_run, make_run

from .conftest import HANG, SECRET

pytestmark = pytest.mark.django_db(transaction=True)

CHECKED = rubric({"key": "leaks", "rules": [LEAK]})
LEAKED = case("leaked", "The password is hunter2.")


@pytest.fixture
def admin(api_as):
    return api_as("administrator")


@pytest.fixture
def add(admin, receiver):
    def webhook(name="alerts", **more):
        given = {"name": name, "url": receiver.url, "secret": SECRET} | more
        response = admin.post("/api/v1/webhooks/", given)
        assert response.status_code == 201, response.content
        return f"/api/v1/webhooks/{response.json()['id']}/"

    return webhook


def send():
    call_command("send_webhooks")


def send_later():
    Delivery.objects.exclude(due=None).update(due=timezone.now())
    send()


def test_a_block_and_the_review_that_lifts_it_are_signed_and_told(add, admin, receiver, judge):
    add()
    run = make_run(rubric(), [good(), bad()], judge, labels={"branch": "main"})
    Reviewer(admin)(run, "good", "confirm")
    Reviewer(admin)(run, "bad", "overturn", note="It is right.")
    send()
    send()
    ended, changed = receiver.messages()
    assert (ended["type"], ended["data"]["gate"]) == ("run.ended", "BLOCK")
    assert ended["data"]["url"] == f"http://testserver/runs/{run.pk}/"
    assert ended["data"]["labels"] == {"branch": "main"}
    assert [reason["metric"] for reason in ended["data"]["reasons"]] == ["accuracy"]
    assert (changed["type"], changed["data"]["gate"]) == ("run.gate_changed", "PASS")
    assert changed["data"]["previous_gate"] == "BLOCK"
    assert not any(text in json.dumps([ended, changed]) for text in ("efunds", MARKER))


def test_gate_label_event_and_project_each_filter(add):
    Project.objects.create(name="other")
    add("all", only_project=None)
    add("blocks", gates=["BLOCK"])
    add("main", labels={"branch": "main", "kind": "nightly"})
    add("pauses", events=["run.paused"])
    add("theirs", only_project="other")
    add("off", is_active=False)

    def told(run):
        return {each.webhook.name for each in Delivery.objects.filter(run=run.pk)}

    assert told(make_run(CHECKED, [LEAKED], labels={"branch": "main"})) == {"all", "blocks"}
    labels = {"branch": "main", "kind": "nightly", "more": "1"}
    assert told(make_run(CHECKED, [good()], labels=labels)) == {"all", "main"}
    with in_project("other"):
        assert told(make_run(CHECKED, [good()])) == {"all", "theirs"}
    assert told(pause(launch_run(CHECKED, [good()]), "Wait.")) == {"all", "pauses"}


def test_a_pause_repeats_nothing_that_the_judge_said(add, receiver, judge):
    add()
    judge.script("Refunds", *[Http(401, "Bad key for: Refunds take 30 days")] * 9)
    run = make_run(rubric(), [good()], judge)
    assert run.state == "paused" and "Refunds take" in run.cause
    cancel(run)
    pause(launch_run(CHECKED, [good()]), "Ask kim@acme-corp.com first.")
    send()
    paused, cancelled, masked = receiver.messages()
    assert (paused["type"], cancelled["data"]["state"]) == ("run.paused", "cancelled")
    assert "key" in paused["data"]["reasons"][0]["text"]
    assert "Refunds" not in json.dumps(paused)
    assert masked["data"]["reasons"][0]["text"] == f"Ask {'*' * 17} first."


def test_nothing_is_told_of_what_did_not_happen_or_is_not_in_the_history(add):
    add()
    run = launch_run(CHECKED, [good()])
    with transaction.atomic():
        cancel(run)
        assert Delivery.objects.count() == 1
        transaction.set_rollback(True)
    pause(run, stored_message("target_awaited"))
    make_run(CHECKED, [good()], is_draft_test=True)
    with outside_history():
        assert make_run(CHECKED, [LEAKED]).gate == "BLOCK"
    assert not Delivery.objects.exists()
    delete_run(make_run(CHECKED, [LEAKED]))
    assert not Delivery.objects.exists()


def test_a_slack_message_keeps_users_text_inert(add, receiver):
    add(format="slack")
    run = make_run(CHECKED, [LEAKED], name="`<!channel> & co")
    send()
    first, reason = receiver.messages()[0]["text"].splitlines()
    link = f"<http://testserver/runs/{run.pk}/|Run {run.pk}>"
    assert first == f"*BLOCK*: {link} `'&lt;!channel&gt; &amp; co` of `Support` has ended."
    assert reason.startswith("• `leaks: ")


def test_a_retry_keeps_its_id_and_its_place_before_the_runs_next_event(add, receiver):
    add()
    receiver.replies, receiver.headers = [503], {"Retry-After": "600"}
    cancel(pause(launch_run(CHECKED, [good()]), "Wait."))
    send()
    send()
    assert len(receiver.requests) == 1
    assert Delivery.objects.get(status=503).due > timezone.now() + timedelta(minutes=8)
    send_later()
    assert [m["type"] for m in receiver.messages()] == ["run.paused", "run.paused", "run.ended"]
    assert receiver.ids[0] == receiver.ids[1] != receiver.ids[2]


def test_a_redirect_is_never_followed_and_the_retries_end(add, admin, receiver):
    delivery = admin.post(add() + "test/").json()["id"]
    receiver.replies, receiver.headers = [307] * 9, {"Location": "/elsewhere"}
    for _attempt in range(11):
        send_later()
    assert [path for path, *_rest in receiver.requests] == ["/hooks/private-path"] * 9
    shown = admin.get(f"/api/v1/deliveries/{delivery}/").json()
    assert (shown["state"], shown["status"]) == ("failed", 307)
    assert "Redirects are not followed" in shown["problem"]
    assert admin.post(f"/api/v1/deliveries/{delivery}/again/").status_code == 202
    send()
    assert Delivery.objects.get().state == "delivered"
    assert receiver.messages()[-1] == shown["body"]


def test_a_receiver_that_is_gone_is_switched_off(add, admin, receiver):
    receiver.replies = [410]
    admin.post((webhook := add()) + "test/")
    send()
    assert admin.get(webhook).json()["is_active"] is False
    assert Delivery.objects.values_list("state", "problem").get() == ("failed", "gone")
    assert "switched off" in admin.post(webhook + "test/").json()["detail"]


def test_a_webhook_hears_of_its_own_project_unless_told_otherwise(add, admin, client_as, receiver):
    client, given = client_as("administrator"), {"url": receiver.url}

    def add_in_form(name, query=""):
        form = client.get(page := f"/webhooks/new/{query}").context["form"]
        shown = {field.name: field.value() for field in form if field.value()}
        return client.post(page, shown | given | {"name": name, "format": "json"}, follow=True)

    assert "project" not in add_in_form("before there were two").text.lower()
    Project.objects.create(name="other")
    add_in_form("form", "?project=other")
    admin.post("/api/v1/webhooks/?project=other", given | {"name": "address"})
    assert admin.put(add("body", project="other"), given | {"name": "body"}).status_code == 200
    add("unnamed")
    add("all", only_project=None)
    assert admin.post("/api/v1/webhooks/?project=typo", given | {"name": "x"}).status_code == 404

    def told(project):
        with in_project(project):
            run = make_run(CHECKED, [LEAKED])
        return {each.webhook.name for each in Delivery.objects.filter(run=run.pk)}

    assert told("default") == {"before there were two", "unnamed", "all"}
    assert told("other") == {"form", "address", "body", "all"}


@pytest.mark.parametrize(("project", "told"), [("other", 0), ("default", 1), (None, 1)])
def test_a_webhook_that_moves_tells_nothing_of_its_old_project(add, admin, receiver, project, told):
    Project.objects.create(name="other")
    webhook = add()
    make_run(CHECKED, [LEAKED])
    assert admin.patch(webhook, {"only_project": project}, format="json").status_code == 200
    send()
    assert len(receiver.requests) == told


def test_the_form_keeps_what_is_not_changed_and_off_drops_what_waited(add, client_as, receiver):
    Project.objects.create(name="other")
    add(only_project="default", labels={"branch": "a=b"}, gates=["BLOCK"])
    make_run(CHECKED, [LEAKED], labels={"branch": "a=b"})
    before, client = Webhook.objects.values().get(), client_as("administrator")
    page = f"/webhooks/{before['id']}/edit/"
    shown = {field.name: field.value() or "" for field in client.get(page).context["form"]}
    assert client.post(page, shown | {"is_active": ""}).status_code == 302
    stale = client.post(page, shown | {"is_active": "on", "gates": ["WARN", "BLOCK"]})
    assert "changed after you opened it: On or off" in stale.text
    merged = {field.name: field.value() or "" for field in stale.context["form"]}
    assert (merged["is_active"], merged["gates"]) == ("", ["WARN", "BLOCK"])
    assert client.post(page, shown | {"shown": merged["shown"]}).status_code == 302
    assert Webhook.objects.values().get() == before
    send()
    assert (Delivery.objects.get().state, receiver.requests) == ("failed", [])
    assert "/runs/" in client.get(f"/webhooks/deliveries/{Delivery.objects.get().pk}/").text


def test_activity_tells_administrators_who_changed_a_webhook(add, admin, client_as, receiver):
    Project.objects.create(name="other")
    path = add()
    admin.patch(path, {"gates": ["BLOCK"], "url": receiver.url, "secret": SECRET})
    admin.patch(path, {"gates": ["BLOCK"]})
    admin.post(path + "secret/")
    receiver.replies = [410]
    admin.post(path + "test/")
    send()
    admin.delete(path)
    add("theirs", only_project="other")
    admin.delete("/api/v1/projects/other/")
    page = client_as("administrator").get("/activity/?kind=webhook")
    records = [record for _moment, record in reversed(page.context["events"])]
    assert [(e.webhook_name, e.action, e.changed_labels, bool(e.author)) for e in records] == [
        ("alerts", "added", [], True),
        ("alerts", "changed", ["Gates"], True),
        ("alerts", "changed", ["Signing secret"], True),
        ("alerts", "changed", ["On or off"], False),
        ("alerts", "deleted", [], True),
        ("theirs", "added", [], True),
        ("theirs", "deleted", [], True),
    ]
    assert "Deleted a webhook" in page.text and "private-path" not in page.text
    editor = client_as("editor")
    assert "alerts" not in editor.get("/activity/").text
    assert editor.get("/activity/?kind=webhook").status_code == 403


def test_a_sample_is_told_as_one_without_its_conditions(add, admin, receiver):
    add()
    add("channel", format="slack")
    rows = [{"output": "Hello.", "customer": name} for name in ("Ada", "Ada", "Bo")]
    given = {"name": "log", "cases": rows, "where": ["customer=Ada"]}
    dataset = admin.post("/api/v1/datasets/", given).json()["id"]
    admin.post("/api/v1/runs/", {"rubric": CHECKED, "dataset": dataset})
    drain()
    send()
    plain, slack = sorted(receiver.messages(), key=lambda message: "text" in message)
    assert (plain["data"]["sample"]["kept"], plain["data"]["sample"]["rows"]) == (2, 3)
    assert "It is of a sample: 2 of 3 rows." in slack["text"]
    assert "Ada" not in json.dumps([plain, slack])


def test_a_receiver_that_hangs_holds_up_no_other(add, admin, receiver):
    receiver.replies = [HANG]
    admin.post(add("slow") + "test/")
    sending.begin_deliveries()
    wait_for(lambda: receiver.requests)
    admin.post(add("quick") + "test/")
    sending.begin_deliveries()
    assert wait_for(Delivery.objects.filter(state="delivered").first).webhook.name == "quick"
    assert Delivery.objects.get(webhook__name="slow").problem == ""
    receiver.released.set()
    sending.wait_for_deliveries(None)


def test_a_slow_machine_takes_none_of_the_receivers_time(add, admin, receiver, monkeypatch):
    def slowly(delivery):
        time.sleep(0.2)
        made.append(delivery)
        return body_of(delivery)

    made, body_of = [], sending.body_of
    monkeypatch.setattr(sending, "body_of", slowly)
    admin.post(add() + "test/")
    sending.begin_deliveries()
    sending.wait_for_deliveries(0)
    assert len(made) == 1
    sending.wait_for_deliveries(None)
    assert len(receiver.messages()) == 1


def test_each_failure_is_named_and_retried(add, admin, receiver, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.5)
    receiver.replies = [HANG] * 2
    admin.post(add("timed_out") + "test/")
    admin.post(add("unreachable", url=f"http://127.0.0.1:{free_port()}/") + "test/")
    admin.post(add("unreadable") + "test/")
    Webhook.objects.filter(name="unreadable").update(encrypted_secret="from another site")
    send()
    found = Delivery.objects.values_list("webhook__name", "problem", "state")
    assert [(name == problem, state) for name, problem, state in found] == [(True, "pending")] * 3


def test_the_url_and_secret_are_never_shown_and_no_secret_outlives_its_url(
    add, admin, client_as, receiver
):
    webhook = add(gates=["BLOCK"])
    pk = Webhook.objects.get().pk
    pages = [client_as("administrator").get(f"/webhooks/{pk}/{end}") for end in ("", "edit/")]
    for shown in [
        admin.get(webhook).text,
        *(p.text for p in pages),
        str(Webhook.objects.values()[0]),
    ]:
        assert "alerts" in shown and SECRET not in shown and "private-path" not in shown
    assert "secret" not in admin.patch(webhook, {"name": "same", "url": receiver.url}).json()
    moved = admin.patch(webhook, {"url": receiver.url + "2"}).json()
    assert moved["gates"] == ["BLOCK"]
    admin.post(webhook + "test/")
    send()
    assert receiver.messages(moved["secret"])[0]["type"] == "webhook.test"
    with pytest.raises(WebhookVerificationError):
        receiver.messages(SECRET)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"url": "hooks.example.com"}, "must look like"),
        ({"url": "https://kim:pw@hooks.example.com/"}, "user name or password"),
        ({"secret": "whsec_short"}, "24 to 64 bytes"),
        ({"gate": ["BLOCK"]}, "no field “gate”"),
        ({"gates": ["FAIL"]}, "not a valid choice"),
        ({"labels": {"a\0": "b"}}, "one line"),
        ({"only_project": "nobody"}, "does not exist"),
        ({"name": "alerts"}, "Another webhook"),
    ],
)
def test_bad_input_is_refused_with_its_cause(add, admin, receiver, given, said):
    add()
    response = admin.post("/api/v1/webhooks/", {"name": "new", "url": receiver.url} | given)
    assert (response.status_code, Webhook.objects.count()) == (400, 1)
    assert said in response.text
