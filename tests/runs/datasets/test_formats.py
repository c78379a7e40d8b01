"""A file as people save it gives the same cases as a clean one."""

import datetime
import io
import json
import unicodedata
import zipfile

import pytest

from rubrics_app.engine.errors import InputError
from runs_app.datasets.reading import decoding, xml_parts

from .files import cases_of, fields_of, imported, jsonl, table, with_shared_strings, workbook

pytestmark = pytest.mark.django_db

HEADER = ["id", "input", "output"]
ROWS = [["007", "환불은; 언제?", ' Say "30 days",\nno more. '], ["NA", "null", "1,5"]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CLEAN = table(HEADER, *ROWS)

SAVINGS = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "unicode-text.txt": table(HEADER, *ROWS, delimiter="\t").encode("utf-16"),
    "semicolons.csv": table(HEADER, *ROWS, delimiter=";"),
    "sep-line.csv": "sep=;\r\n" + table(HEADER, *ROWS, delimiter=";"),
    "pipes.csv": table(HEADER, *ROWS, delimiter="|"),
    "old-mac.csv": CLEAN.replace("\r\n", "\r"),
    "capitals.csv": table([" ID ", "User Input", "ACTUAL-OUTPUT"], *ROWS),
    "korean-header.csv": table(["아이디", "질문", "답변"], *ROWS),
    "title.csv": table(["Answers, March", "", ""], ["Model", "small"], [], HEADER, *ROWS),
    "title-named-output.csv": table(["Output"], HEADER, *ROWS),
    "empty-rows.csv": table([], HEADER, ["", " ", ""], ROWS[0], [], ROWS[1], []),
    "empty-columns.csv": table(*(["", *row, "", ""] for row in [HEADER, *ROWS])),
    "frame-index.csv": table(["", *HEADER], [0, *ROWS[0]], [1, *ROWS[1]]),
    "joined.csv": "\ufeff" + table(HEADER, ROWS[0]) + "\ufeff" + table(HEADER, ROWS[1]),
    "lines.jsonl": jsonl(*OBJECTS),
    "windows.jsonl": "\ufeff\r\n" + jsonl(*OBJECTS).replace("\n", "\r\n\r\n"),
    "powershell.jsonl": jsonl(*OBJECTS).encode("utf-16"),
    "list.jsonl": json.dumps(OBJECTS, indent=2),
    "indented.json": "\n".join(json.dumps(item, indent=2) for item in OBJECTS),
    "wrapped.json": json.dumps({"version": 1.5, "cases": OBJECTS, "count": 2}),
    "by-column.json": json.dumps({key: [item[key] for item in OBJECTS] for key in HEADER}),
    "frame.json": json.dumps({k: dict(enumerate(item[k] for item in OBJECTS)) for k in HEADER}),
    "no-suffix": jsonl(*OBJECTS),
    "clean.xlsx": lambda: workbook(HEADER, *ROWS),
    "excel.xlsx": lambda: with_shared_strings(workbook(HEADER, *ROWS)),
    "title.xlsx": lambda: workbook(["Answers"], [], *([None, *row] for row in [HEADER, *ROWS])),
    "notes-first.xlsx": lambda: workbook(
        HEADER, *ROWS, edit=lambda book: book.create_sheet("Notes", 0).append(["Read me"])
    ),
}


@pytest.mark.parametrize("filename", SAVINGS)
def test_every_saving_gives_the_same_cases(filename):
    content = SAVINGS[filename]
    cases = cases_of(content() if callable(content) else content, filename)
    assert [{"id": case.id, **case.fields} for case in cases] == OBJECTS


@pytest.mark.parametrize("filename", ["lines.jsonl", "list.jsonl", "wrapped.json", "clean.csv"])
def test_a_case_may_straddle_the_chunks_of_a_file(filename, monkeypatch):
    for size in (17, 18, 19, 23):
        monkeypatch.setattr(decoding, "CHUNK_BYTES", size)
        cases = cases_of(SAVINGS[filename], filename, name=str(size))
        assert [{"id": case.id, **case.fields} for case in cases] == OBJECTS


def test_a_typed_file_may_have_a_space_after_each_comma():
    assert fields_of('input, output\nHi, "Yes, sure"\n') == [{"input": "Hi", "output": "Yes, sure"}]


@pytest.mark.parametrize("filename", ["long.csv", "long.jsonl"])
def test_a_cell_may_be_long(filename):
    text = "가나, 다\n" * 40_000
    content = table(["output"], [text]) if filename == "long.csv" else jsonl({"output": text})
    assert fields_of(content, filename) == [{"output": text}]


def test_a_legacy_encoding_is_named_as_the_cause_and_can_be_chosen():
    content = "output\n똠방각하\n".encode("cp949")
    with pytest.raises(InputError, match=r"encoding utf-8.*cp949"):
        imported(content)
    for encoding in ("cp949", "EUC-KR"):
        assert fields_of(content, encoding=encoding) == [{"output": "똠방각하"}]


def test_json_values_become_their_own_text():
    line = '{"id": 7, "output": {"price": 1.10, "이름": [true, null]}, "input": NaN, "n": 1e400}'
    [case] = cases_of(line, "a.jsonl")
    assert case.id == "7"
    assert case.fields == {"output": '{"price": 1.10, "이름": [true, null]}', "n": "1e400"}


def test_nul_is_kept_and_a_lone_surrogate_is_replaced():
    assert fields_of(jsonl({"output": "a\0b\ud800"}), "a.jsonl") == [{"output": "a\0b\ufffd"}]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (7, "000", "007"),
        (7.0, "General", "7"),
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0%", "13%"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (30000, '#,##0"원"', "30,000원"),
        (1012345678, "000-0000-0000", "010-1234-5678"),
        (True, "General", "TRUE"),
        (datetime.datetime(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
        (datetime.time(9, 30), "h:mm", "9:30"),
        ("=1+1 is two", "General", "=1+1 is two"),
        ("one_x000D_\ntwo", "General", "one\r\ntwo"),
    ],
)
def test_a_sheet_gives_the_text_that_it_shows(value, code, shown):
    def edit(book):
        book.active["A2"].number_format = code

    assert fields_of(workbook(["output"], [value], edit=edit), "a.xlsx") == [{"output": shown}]


def test_a_sheet_may_repeat_a_text_from_long_before(monkeypatch):
    monkeypatch.setattr(xml_parts, "SMALLEST_READ", 100)
    outputs = [f"답 {number % 20}" for number in range(50)]
    content = with_shared_strings(workbook(["output"], *([output] for output in outputs)))
    assert [case.output for case in cases_of(content, "a.xlsx")] == outputs


def test_a_merged_cell_counts_in_each_of_its_rows():
    rows = ["input", "output"], ["Why?", "A"], [None, "B"], [None, "C"]
    content = workbook(*rows, edit=lambda book: book.active.merge_cells("A2:A3"))
    assert [case.text("input") for case in cases_of(content, "a.xlsx")] == ["Why?", "Why?", ""]


def test_two_sheets_of_cases_need_a_choice():
    def edit(book):
        sheet = book.create_sheet("April")
        sheet.append(["output"])
        sheet.append(["B"])

    content = workbook(["output"], ["A"], edit=edit)
    with pytest.raises(InputError, match="“Sheet”, “April” each hold cases"):
        imported(content, "a.xlsx")
    assert fields_of(content, "a.xlsx", sheet="April") == [{"output": "B"}]


def test_a_zip_that_is_no_workbook_is_refused():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("cases.csv", CLEAN)
    for content in (file.getvalue(), workbook(HEADER, *ROWS)[:-200]):
        with pytest.raises(InputError, match="not an xlsx workbook"):
            imported(content, "a.xlsx")


def test_a_decomposed_tag_is_the_tag_that_a_person_types():
    tags = [unicodedata.normalize("NFD", "환불"), "환불"]
    assert cases_of(jsonl({"output": "Yes", "tags": tags}))[0].tags == ("환불",)


@pytest.mark.parametrize(("kind", "text"), [("csv", "input,output\na,b\n"), ("jsonl", "{}\n")])
def test_a_code_fence_around_a_file_is_named(kind, text):
    with pytest.raises(InputError, match="code fence"):
        cases_of(f"```{kind}\n{text}```\n", f"cases.{kind}")
