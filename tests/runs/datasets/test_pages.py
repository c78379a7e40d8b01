import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from runs_app.datasets import cases, uploads
from runs_app.datasets import uploads as upload_files
from runs_app.datasets.models import CaseText, Dataset, Upload, UploadPart
from runs_app.lifecycle import delete
from runs_app.lifecycle.delete import finish_deletions

from .files import imported, jsonl, numbered, workbook

HTMX = {"HX-Request": "true"}


@pytest.fixture
def all_large(monkeypatch):
    """Everything is left to a worker, whose part the test plays."""
    monkeypatch.setattr(uploads, "QUICK_BYTES", 0)
    monkeypatch.setattr(delete, "QUICK_CASES", 0)


def upload(client, content, filename="march.csv", url="/datasets/new/"):
    content = content.encode() if isinstance(content, str) else content
    return client.post(url, {"file": SimpleUploadedFile(filename, content)}).url


def listed_ids(response):
    return re.findall(r'/cases/\d+/">([^<]*)', response.text)


def test_the_preview_lets_the_encoding_and_mapping_be_corrected(editor):
    url = upload(editor, "가,나\n언제?, 내일 \n".encode("cp949"))
    refusal = editor.get(url).text
    assert "not text in the encoding utf-8" in refusal and "--encoding" not in refusal
    choices = {"name": "삼월", "encoding": "cp949"}
    page = editor.post(url, choices, headers=HTMX).text
    assert "Which column holds" in page and '<option value="나">' in page and "내일" in page
    choices |= {"column_output": "나", "column_input": "가", "model": "small"}
    assert "내일" in editor.post(url, choices, headers=HTMX).text
    assert not Dataset.with_hidden.exists()

    assert "were imported" in editor.post(url, choices | {"import": ""}, follow=True).text
    dataset = Dataset.objects.get(name="삼월", author=editor.user)
    [case] = cases.all_cases(dataset)
    assert (case.fields, case.model) == ({"input": "언제?", "output": " 내일 "}, "small")
    assert not UploadPart.objects.exists()


@pytest.mark.parametrize("language", ["en", "ko"])
@pytest.mark.parametrize(
    "content",
    [
        "input\nWhen?\n",
        "input,output\nWhen?,\nWhy?,\n",
        "answer,response\na,b\n",
        '{"a": [{"output": "x"}], "b": [{"output": "y"}]}',
        '[{"output": {"a": 1}}]',
    ],
)
def test_the_preview_names_no_option_of_the_command(editor, language, content):
    url = upload(editor, content, "a.csv" if content[0].isalpha() else "a.json")
    page = editor.get(url, headers={"Accept-Language": language})
    found = page.context["preview"]
    assert "--" in " ".join([found.error, *found.notes])
    assert not re.search("[ (]--[a-z]", page.text)


def selected(page):
    return dict(re.findall(r'name="column_(\w+)"(?:(?!</select).)*?"([^"]+)" selected', page, re.S))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (
            "Customer question,Bot answer,Expected answer,Response time",
            {"input": "Customer question", "output": "Bot answer", "reference": "Expected answer"},
        ),
        (
            "문의 내용,챗봇 답변 (v2),참고 문서,답변 일시",
            {"input": "문의 내용", "output": "챗봇 답변 (v2)", "context": "참고 문서"},
        ),
        ("고객 질문,답변,a,b", {"input": "고객 질문"}),
        ("question,Old answer,New answer,a", {}),
        ("input,output,source,a", {}),
    ],
)
def test_the_preview_guesses_columns_and_says_so(editor, header, expected):
    page = editor.get(upload(editor, f"{header}\n1,2,3,4\n")).text
    assert selected(page) == expected
    assert ("were guessed" in page) == bool(expected)


def test_nested_values_are_offered_as_columns(editor):
    url = upload(editor, jsonl({"result": {"choices": [{"text": "A"}], "a.b": 1}}), "a.jsonl")
    offered = set(re.findall(r'<option value="(result[^"]*)"', editor.get(url).text))
    assert offered == {
        "result",
        "result.choices",
        "result.choices.0",
        "result.choices.0.text",
        "result.a.b",
    }
    choices = {"name": "a", "column_output": "result.choices.0.text"}
    page = editor.post(url, choices, headers=HTMX).text
    assert selected(page) == {"output": "result.choices.0.text"}
    editor.post(url, choices | {"import": ""})
    assert [case.output for case in cases.all_cases(Dataset.objects.get())] == ["A"]


def test_the_preview_names_rows_that_were_numbered_but_never_filled_in(editor):
    page = editor.get(upload(editor, "No.,input,output\n1,Q,A\n2,,\n3,,\n")).text
    assert "lowest score" in page and "Row 3, Row 4" in page


@pytest.mark.parametrize(("column", "chosen"), [("Checked", "Checked"), ("Labels", "")])
def test_a_column_of_verdicts_can_be_given_its_metric(editor, column, chosen):
    url = upload(editor, f"output,{column}\nA,fail\n")
    page = editor.post(url, {"name": "a", "column_labels": chosen}, headers=HTMX).text
    assert "Which metric are these" in page and 'name="label_metric"' in page
    choices = {"name": "a", "column_labels": selected(page)["labels"]}
    editor.post(url, choices | {"label_metric": "tone", "import": ""})
    assert Dataset.objects.get().labelled == {"tone": 1}


def test_the_same_cases_make_no_new_version(editor):
    imported(numbered(2), name="a & b")
    url = upload(editor, numbered(2), url="/datasets/new/?name=a+%26+b")
    assert 'value="a &amp; b"' in editor.get(url).text
    assert "no new one" in editor.post(url, {"name": "a & b", "import": ""}, follow=True).text


def test_a_fault_past_the_preview_comes_back_with_the_choices_kept(editor):
    url = upload(editor, numbered(300) + numbered(1))
    page = editor.post(url, {"name": "mine", "import": ""}, follow=True).text
    assert "Line 301: The id “c0” is given twice" in page and 'value="mine"' in page
    assert not Dataset.with_hidden.exists()


def test_a_large_file_is_imported_by_a_worker_from_the_database(editor, all_large, monkeypatch):
    monkeypatch.setattr(upload_files, "PART_BYTES", 1000)
    url = upload(editor, workbook(["output"], *([f"답 {n}"] for n in range(50))), "a.xlsx")
    page = editor.post(url, {"name": "large", "import": ""}, follow=True)
    assert "Waiting for a worker" in page.text
    uploads.import_waiting_uploads()
    dataset = Dataset.objects.get(size=50)
    assert editor.get(url, headers=HTMX)["HX-Redirect"] == dataset.get_absolute_url()


def test_an_import_whose_worker_died_is_started_again(editor, all_large):
    url = upload(editor, numbered(3))
    editor.post(url, {"name": "large", "import": ""})
    Upload.objects.update(stage="importing")
    uploads.import_waiting_uploads()
    assert not Dataset.with_hidden.exists()
    Upload.objects.update(touched=timezone.now() - uploads.STALLED_AFTER)
    uploads.import_waiting_uploads()
    assert Dataset.objects.get().size == 3


def test_a_cancelled_import_leaves_nothing(editor, all_large):
    url = upload(editor, numbered(3))
    editor.post(url, {"name": "large", "import": ""})
    editor.post(f"{url}cancel/")
    uploads.import_waiting_uploads()
    assert not (Dataset.with_hidden.exists() or Upload.objects.exists())


def test_only_editors_write_and_an_upload_is_its_authors(editor, client_as):
    url, page = upload(editor, numbered(1)), imported(numbered(1)).get_absolute_url()
    reviewer = client_as("reviewer")
    for path in ("/datasets/new/", url, f"{url}cancel/", f"{page}delete/"):
        assert reviewer.post(path).status_code == 403
    assert "delete/" not in reviewer.get(page).text
    assert client_as("editor", "another").get(url).status_code == 404


def test_the_list_shows_each_names_latest_version(editor, django_assert_max_num_queries):
    assert "No datasets yet" in editor.get("/datasets/").text
    old, new = imported(numbered(1)), imported(numbered(2))
    for number in range(51):
        imported(numbered(1), name=f"other {number}", author=editor.user)
    with django_assert_max_num_queries(8):
        first = editor.get("/datasets/").text
    second = editor.get("/datasets/" + re.search(r'rel="next" href="(.*?)"', first)[1]).text
    assert f'"{new.get_absolute_url()}"' in second and "other 50" not in second
    assert f'"{old.get_absolute_url()}"' not in first + second
    assert "other" not in editor.get("/datasets/?q=CASE").text.partition("<tbody>")[2]
    assert "not the latest" in editor.get(old.get_absolute_url()).text


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, ["a", "b", "c"]),
        ({"q": "éCLAIR"}, ["a"]),
        ({"q": "환불"}, ["b", "c"]),
        ({"q": '"100%"'}, ["c"]),
        ({"q": "output"}, []),
        ({"tag": "KO"}, ["b", "c"]),
        ({"tag": "ko", "q": "100", "after": "x"}, ["c"]),
        ({"label": "tone"}, ["a", "b"]),
        ({"label": "tone:FAIL"}, ["b"]),
    ],
)
def test_cases_can_be_searched_and_filtered(editor, query, ids):
    content = jsonl(
        {"id": "a", "output": "An Éclair", "labels": {"tone": "PASS"}},
        {"id": "b", "output": "환불", "tags": "ko", "labels": {"tone": "FAIL"}},
        {"id": "c", "output": 'Say "100%"', "context": ["환불"], "tags": "ko"},
    )
    response = editor.get(imported(content).get_absolute_url(), query)
    assert listed_ids(response) == ids
    assert ("No case matches" in response.text) == (not ids)


@pytest.mark.parametrize(("query", "count"), [("", 1200), ("?q=answer+119", 11)])
def test_paging_and_a_slow_search_go_on_to_the_end(
    editor, monkeypatch, django_assert_max_num_queries, query, count
):
    monkeypatch.setattr(cases, "SEARCH_SECONDS", 0)
    monkeypatch.setattr(cases, "WINDOW", 500)
    url = imported(numbered(1200)).get_absolute_url()
    with django_assert_max_num_queries(15):
        response = editor.get(url + query)
    ids = listed_ids(response)
    assert ('hx-trigger="load"' in response.text) == bool(query)
    while more := re.search(r'hx-get="(\?.*?)"', response.text):
        response = editor.get(url + html.unescape(more[1]), headers=HTMX)
        ids += listed_ids(response)
    assert len(ids) == len(set(ids)) == count


def test_a_case_shows_its_text_as_text_with_its_spans(editor):
    case = {"output": "<b>90 days</b>", "spans": [["accuracy", 3, 10]], "labels.accuracy": "FAIL"}
    url = imported(jsonl(case)).get_absolute_url()
    page = editor.get(f"{url}cases/0/").text
    assert re.search("&lt;b&gt;<mark[^>]*>90 days</mark>", page) and "accuracy: FAIL" in page
    assert editor.get(f"{url}cases/1/").status_code == 404


def test_a_download_is_named_after_its_dataset(editor):
    response = editor.get(imported(numbered(1), name='삼월/"a"').get_absolute_url() + "cases.csv")
    assert response["Content-Disposition"].endswith("%EC%82%BC%EC%9B%94a-v1.csv")
    assert b"c0,Answer 0" in response.getvalue()


def test_a_large_dataset_is_hidden_at_once_and_removed_by_a_worker(editor, all_large):
    kept, gone = imported(numbered(2)), imported(numbered(5))
    url = gone.get_absolute_url()
    assert "Its 5 cases go" in editor.get(f"{url}delete/").text
    assert "“cases@2” was deleted" in editor.post(f"{url}delete/", follow=True).text
    assert editor.get(url).status_code == 404
    finish_deletions()
    assert list(Dataset.with_hidden.all()) == [kept] and CaseText.objects.count() == 2
