"""Deliveries from a real worker, a local command and the Python package."""

import sys

from playwright.sync_api import expect

from tests.site.samples import launch_release, write_release
from tests.support.programs import wait_for

from .conftest import HANG, SECRET

STATES = """
    from runs_app.models import Delivery
    print(*Delivery.objects.values_list("state", "problem"))
"""
END_THE_LEASE = """
    from django.utils import timezone
    from runs_app.models import Delivery, Run
    print(Run.objects.filter(state="finished").count(), Delivery.objects.update(due=timezone.now()))
"""


def add_webhook(cli, receiver):
    cli.python(f"""
        from django.test import RequestFactory
        from oracle_site.webhooks.changes import save_webhook
        given = dict(name="a", url={receiver.url!r}, secret={SECRET!r}, events=["run.ended"])
        request = RequestFactory(SERVER_NAME="localhost").get("/")
        request.user = None
        save_webhook(None, given, request)
    """)


def test_a_worker_that_is_killed_while_a_receiver_hangs_loses_nothing(cli, receiver):
    receiver.replies = [HANG]
    add_webhook(cli, receiver)
    worker = cli.start("worker")
    launch_release(cli)
    wait_for(lambda: receiver.requests)
    worker.kill()
    worker.wait()
    assert cli.python(END_THE_LEASE) == "1 1"
    cli.start("worker")
    wait_for(lambda: len(receiver.requests) == 2)
    first, second = receiver.messages()
    assert first == second and first["data"]["gate"] == "BLOCK"
    assert len(set(receiver.ids)) == 1


def test_local_runs_deliver_with_no_worker_and_do_not_wait_out_a_hang(cli, receiver, tmp_path):
    receiver.replies = [HANG]
    add_webhook(cli, receiver)
    rubric, cases = write_release(tmp_path)
    assert cli("run", rubric, cases).returncode == 1
    assert cli.python(STATES) == "('pending', '')"  # It had not even timed out.
    cli.python("""
        from datetime import timedelta
        from django.utils import timezone
        from runs_app.models import Delivery
        Delivery.objects.update(due=timezone.now() + timedelta(days=1))  # No retry meanwhile.
    """)
    code = (
        f"import rubric_oracle; rubric_oracle.evaluate({str(rubric)!r}, {str(cases)!r}, store=True)"
    )
    assert cli.run([sys.executable, "-c", code]).returncode == 0
    assert [message["data"]["run"] for message in receiver.messages()] == [1, 2]


def test_a_waiting_delivery_outlives_a_backup(cli, new_cli, receiver, tmp_path):
    add_webhook(cli, receiver)
    launch_release(cli)
    cli.python("from runs_app.execution.worker import drain; drain()")
    assert cli("manage", "backup", tmp_path / "b.zip", "--with-secret").returncode == 0
    restored = new_cli()
    assert restored("manage", "restore", tmp_path / "b.zip").returncode == 0
    assert "still waiting: 0" in restored("manage", "send_webhooks").stdout
    assert receiver.messages()[0]["data"]["gate"] == "BLOCK"


def test_an_administrator_adds_one_and_watches_a_test_arrive(page, receiver, assert_accessible):
    page.goto("/webhooks/")
    page.get_by_role("link", name="Add a webhook").click()
    page.get_by_label("Name", exact=True).fill("Release alerts")
    page.get_by_label("URL", exact=True).fill(receiver.url)
    page.get_by_text("Only some runs").click()
    page.get_by_label("BLOCK").check()
    page.get_by_label("Only with all these labels").fill("branch=main")
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    secret = page.locator("#secret").inner_text()
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("Delivered", exact=True)).to_be_visible()
    assert secret not in page.content()
    assert receiver.messages(secret)[0]["data"]["url"] == page.url
    assert_accessible(page)
    page.get_by_role("link", name="Test", exact=True).click()
    page.get_by_role("button", name="Send again").click()
    wait_for(lambda: len(receiver.requests) == 2)
    page.get_by_role("button", name="Delete").click()
    page.locator("#confirmation [value=yes]").click()
    expect(page.get_by_text("No webhooks yet")).to_be_visible()
