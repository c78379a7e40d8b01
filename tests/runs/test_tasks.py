import threading

from django.core.files.uploadedfile import SimpleUploadedFile

from runs_app import tasks
from runs_app.datasets import uploads
from runs_app.datasets.models import Dataset
from runs_app.lifecycle import delete
from tests.support.programs import HUNG_SECONDS
from tests.support.runs import jsonl, make_dataset


def test_an_import_does_not_wait_for_a_deletion(transactional_db, user_as, monkeypatch):
    began, may_end, purged = threading.Event(), threading.Event(), []

    def slow_purge(dataset_id):
        purged.append(dataset_id)
        began.set()
        may_end.wait(HUNG_SECONDS)

    monkeypatch.setattr(tasks, "_threads", {})
    monkeypatch.setattr(uploads, "QUICK_BYTES", 0)
    monkeypatch.setattr(delete, "QUICK_CASES", 0)
    monkeypatch.setattr(delete, "purge_dataset", slow_purge)
    old = make_dataset([{"output": "old"}], "old")
    tasks.begin_waiting_chores()
    assert not tasks._threads

    delete.delete_dataset(old)
    tasks.begin_waiting_chores()
    assert began.wait(HUNG_SECONDS)
    file = SimpleUploadedFile("new.jsonl", jsonl([{"output": "new"}]).encode())
    uploads.start_import(uploads.store_upload(file, user_as("editor"), file.name), {"name": "new"})
    tasks.begin_waiting_chores()
    tasks._threads[uploads.import_waiting_uploads].join(HUNG_SECONDS)
    assert (Dataset.objects.get().name, purged) == ("new", [old.pk])
    assert tasks._threads[delete.finish_deletions].is_alive()
    may_end.set()
    tasks._threads[delete.finish_deletions].join(HUNG_SECONDS)
