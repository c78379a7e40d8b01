"""Finding the cases in a file: the header row, the list, and the choices of the last version."""

import datetime
import json
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.files import parse_rubric
from runs_app.datasets.cases import all_cases
from runs_app.datasets.export import download
from runs_app.datasets.reading import decoding, json_scanner
from runs_app.lifecycle.validation import check_cases
from runs_app.results.answers import figures_in
from tests.engine.checks.rubrics import rubric_data

from .files import cases_of, fields_of, imported, jsonl, table, workbook

db = pytest.mark.django_db

TITLES = [
    [["Bot QA", "", "", "2025-01-04"], []],
    [["Bot QA", "", "March 2025"]],
    [["챗봇 QA 결과"], ["작성자", "홍길동"], []],
    [["3월 챗봇 답변"]],
    [["Input", "", "Output"]],
    [["Bot QA"], ["Model", "gpt-4o"]],
    [["Author", "Kim", "Date", "2025-01-04"]],
    [["Author", "Kim", "Team", "Support"], []],
    [["Model", "small"], ["Prompt", "v3"], ["Passed", "9"], ["Failed", "3"], ["By", "Kim"]],
]
HEADERS = [
    ["No", "Customer question", "Bot answer", "Note"],
    ["번호", "고객 질문", "챗봇 답변", "비고"],
    ["id", "input", "output", "note"],
]


@db
@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("titles", TITLES)
def test_titles_above_the_header_are_left_out_and_named(titles, header):
    rows = [*titles, header, *([n, f"q {n}", f"a {n}", ""] for n in range(3))]
    padded = [[*row, "", "", "", ""][:4] for row in rows]
    for name, content in {"a": table(*rows), "b": table(*padded), "c": workbook(*rows)}.items():
        dataset = imported(content, name=name, columns={"output": header[2]})
        assert [case.output for case in all_cases(dataset)] == ["a 0", "a 1", "a 2"]
        [note] = dataset.notes
        assert f"Row {len(titles) + 1} is the header" in note
        assert titles[0][0] in note


@db
@pytest.mark.parametrize("at", [0, 1, 11])
@pytest.mark.parametrize("last_title", ["판정", ""])
def test_a_case_that_holds_names_of_fields_is_no_header(at, last_title):
    rows = [["요청", f"문의 {n}", f"대답 {n}", ""] for n in range(20)]
    rows[at] = ["질문", "문의", "대답", "정답" if last_title else ""]
    dataset = imported(table(["유형", "고객 질문", "답변", last_title], *rows))
    assert (dataset.size, dataset.notes) == (20, [])


@db
def test_the_header_row_can_be_chosen_and_is_remembered_while_it_is_the_same():
    rows = [["output", "input"], [], ["answer", "question"], ["A", "Q"]]
    for name, save in {"csv": table, "xlsx": workbook}.items():
        assert imported(save(*rows), name=name, header_row=3).size == 1
        assert imported(save(*rows, ["B", "R"]), name=name).size == 2
        assert imported(save(rows[0], *[["A", "Q"]] * 4), name=name).size == 4
        with pytest.raises(InputError, match="Row 2 is empty or past the end"):
            imported(save(*rows), name=name, header_row=2)


SPLITS = {"train": [{"output": "A"}], "more": {"v1.2": [{"output": "B"}]}}


@db
@pytest.mark.parametrize("is_large", [False, True])
def test_several_lists_need_a_choice(is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(decoding, "CHUNK_BYTES", 8)
        monkeypatch.setattr(json_scanner, "MAX_RECORD_CHARACTERS", 20)
    content = json.dumps(SPLITS)
    with pytest.raises(InputError, match=r"“train”, “more.v1.2” could each hold the cases"):
        imported(content, "a.json")
    with pytest.raises(InputError, match=r"no list of cases at “test”.*“train”"):
        imported(content, "a.json", rows="test")
    assert fields_of(content, "a.json", rows="more.v1.2") == [{"output": "B"}]
    assert fields_of(content.replace("B", "C"), "a.json") == [{"output": "C"}]
    assert fields_of(json.dumps({"n": [1], "x": SPLITS["more"]}), "a.json") == [{"output": "B"}]


@db
@pytest.mark.parametrize("column", ["found", "found.0.output"])
def test_a_list_of_cases_is_never_judged_as_one(column):
    content = json.dumps({"found": [{"output": "A"}, {"output": "B"}]})
    with pytest.raises(InputError, match="no output column"):
        imported(content, columns={"output": column})


@db
def test_a_case_may_hold_a_list_of_its_steps():
    case = {"steps": [{"input": "1", "output": "2"}], "input": "Q", "output": "A"}
    assert [each.output for each in cases_of(jsonl(case))] == ["A"]
    assert [each.output for each in cases_of(jsonl(case, case))] == ["A", "A"]


@db
def test_a_path_reaches_keys_with_dots():
    content = jsonl({"span": {"llm": {}, "llm.reply": {"a.b": "A"}}})
    assert cases_of(content, columns={"output": "span.llm.reply.a.b"})[0].output == "A"


@db
def test_a_custom_column_is_found_whatever_its_case_and_spacing():
    dataset = imported("output,Max Words\nA,3\n")
    assert dataset.has_column("max_words")
    assert [case.text("max_words") for case in all_cases(dataset)] == ["3"]


MARCH = datetime.datetime(2024, 3, 15, 14, 30, 20)


@db
@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (-1234567.4, "#,##0_);(#,##0)", "(1,234,567)"),
        (1234.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$1,234.50"),
        (0, '_-"₩"* #,##0_-;\\-"₩"* #,##0_-;_-"₩"* "-"_-;_-@_-', "₩-"),
        (30000, '#,###"원"', "30,000원"),
        (30000, 'General"원"', "30000원"),
        (0.125, "0.#%", "12.5%"),
        (1234567, '0.0,,"M"', "1.2M"),
        (1234567, "0.00E+00", "1.23E+06"),
        (2.5, "# ?/?", "2 1/2"),
        (1012345678, "0##-####-####", "010-1234-5678"),
        (212345678, "[<=999999]####\\-####;\\(0##\\)\\ ####\\-####", "(02) 1234-5678"),
        (5550123, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-0123"),
        (MARCH, "mmmm", "March"),
        (MARCH, '[$-412]yyyy"년" m"월" d"일" dddd', "2024년 3월 15일 금요일"),
        (MARCH, "h:mm AM/PM", "2:30 PM"),
        (1.5, "[h]:mm:ss", "36:00:00"),
    ],
)
def test_a_number_reads_as_the_sheet_shows_it(value, code, shown):
    def edit(book):
        book.active["A2"].number_format = code

    assert fields_of(workbook(["output"], [value], edit=edit)) == [{"output": shown}]


@db
@pytest.mark.parametrize("cell", ["=TRIM(A2)", '=IF(A2="a b", 1, 2)', "#N/A"])
def test_a_cell_with_no_value_is_no_field(cell):
    with pytest.raises(InputError, match="Row 2: Cell B2, the output"):
        imported(workbook(["input", "output"], ["Q", cell]))
    assert imported(workbook(["output", "score"], ["A", cell])).size == 1


@db
def test_a_workbook_that_libreoffice_saved():
    content = Path(__file__).with_name("libreoffice.xlsx").read_bytes()
    outputs = [case.output for case in cases_of(content, sheet="Cases")]
    assert outputs == ["Call us", "", "010-1234-5678", "₩30,000", "12.5%", "2024-03-15", "TRUE"]
    with pytest.raises(InputError, match="Cell B2, the output, is the error #N/A"):
        imported(content, sheet="Broken")


def ids_of(dataset):
    return [case.id for case in all_cases(dataset)]


@db
def test_a_new_version_keeps_the_encoding_and_columns_where_they_fit():
    def answers(text, encoding="cp949"):
        return table(["물음", "대답", "context"], ["왜", text, "C"]).encode(encoding)

    columns = {"input": "물음", "output": "대답", "context": ""}
    first = imported(answers("가"), encoding="cp949", columns=columns)
    for content in answers("나"), answers("다"), answers("라", "utf-8"):
        dataset = imported(content)
        assert (ids_of(dataset), dataset.columns) == (ids_of(first), first.columns)
        assert "output=대답" in dataset.notes[0]
    assert next(all_cases(dataset)).output == "라"
    assert imported(download(dataset, "csv").getvalue()) == dataset


@db
def test_a_new_choice_outranks_a_remembered_one():
    content = "a,b,c\n1,2,3\n"
    imported(content, columns={"output": "a", "reference": "b", "input": "c"})
    assert fields_of(content, columns={"output": "b"}) == [{"a": "1", "output": "2", "input": "3"}]


@db
def test_a_new_version_keeps_the_sheet_if_it_has_it():
    def sheets(*names):
        def edit(book):
            for name in names:
                sheet = book.create_sheet(name)
                sheet.append(["output"])
                sheet.append([name])

        return workbook(edit=edit)

    imported(sheets("Draft", "Final"), sheet="Final")
    assert fields_of(sheets("Old", "Final")) == [{"output": "Final"}]
    assert fields_of(sheets("Only")) == [{"output": "Only"}]


@db
def test_the_api_takes_the_choices_and_says_what_it_remembered(client_as):
    def send(path, **options):
        file = SimpleUploadedFile("a.json", json.dumps(SPLITS).encode())
        return (
            client_as("editor").post(f"/api/v1/datasets/{path}", {"file": file, **options}).json()
        )

    assert send("preview/")["lists"] == ["train", "more.v1.2"]
    assert send("", rows="train")["notes"] == []
    assert send("preview/")["notes"] == ["Read as the last version was: rows=train."]
    assert send("")["notes"] == ["Read as the last version was: rows=train."]


def test_the_page_shows_the_header_row_and_remembers_the_columns(page, assert_accessible):
    def preview(*cases):
        content = table(["Bot QA", "", "March"], ["No", "물음", "Bot answer"], *cases)
        page.goto("/datasets/new/")
        file = {"name": "qa.csv", "mimeType": "text/csv", "buffer": content.encode("cp949")}
        page.get_by_label("File").set_input_files(file)
        page.get_by_role("button", name="Preview").dblclick()

    preview([1, "Why?", "Because."], [2, "How?", "Slowly."])
    page.get_by_label("Encoding").select_option("cp949")
    expect(page.locator("#reading")).to_contain_text("Left out above it: “Bot QA | March”")
    assert_accessible(page)
    page.get_by_label("Header row").select_option("3")
    expect(page.locator("#reading")).to_contain_text("Row 3 is the header")
    page.get_by_label("Header row").select_option("2")
    expect(page.locator(".sample")).to_contain_text("Slowly.")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Row 2 is the header")).to_be_visible()

    preview([1, "Why?", "It just is."])
    expect(page.locator("#reading")).to_contain_text("Read as the last version was: encoding=cp949")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("summary", has_text="Version 2")).to_be_visible()
    expect(page.locator(".cases")).to_contain_text("It just is.")


@db
@pytest.mark.parametrize(
    "content",
    [
        "Ask,Draft\nfirst,BAD\nsecond,BAD\n질문,답변\nc,ok\n",
        "No,Ask,Draft\n1,a,BAD\n2,b,BAD\n3,question,answer\n4,c,ok\n",
    ],
)
def test_a_case_is_no_header_under_names_that_are_not_known(content):
    with pytest.raises(InputError, match=r"no output column.*“Ask”, “Draft”"):
        imported(content)
    assert len(cases_of(content, columns={"output": "Draft"})) == 4


@db
@pytest.mark.parametrize("second", ["\noutput,input", "output,input", "\n답변,질문"])
def test_a_second_table_with_other_columns_is_refused(second):
    with pytest.raises(InputError, match="header of a second table"):
        imported(f"input,output\na,ok\n{second}\nBAD,b\n")


@db
@pytest.mark.parametrize(
    ("name", "item"), [("others", {"input": "b", "prediction": "BAD"}), ("errors", {"id": "b"})]
)
def test_a_second_list_of_cases_is_not_left_out_unasked(name, item):
    content = json.dumps({"results": [{"input": "a", "output": "ok"}], name: [item]})
    with pytest.raises(InputError, match=f"“results”, “{name}”.*--rows"):
        imported(content, "run.json")
    assert len(cases_of(content, "run.json", rows="results")) == 1


SUITES = [{"name": name, "cases": [{"input": name, "output": name}]} for name in "ab"]


@db
@pytest.mark.parametrize(
    ("content", "rows", "outputs"),
    [
        ({"suites": SUITES}, "", "ab"),
        ({"suites": SUITES}, "suites.*.cases", "ab"),
        ({"suites": SUITES}, "suites.1.cases", "b"),
        (SUITES, "*.cases", "ab"),
    ],
)
def test_cases_may_be_grouped_in_suites(content, rows, outputs):
    cases = cases_of(json.dumps(content), "run.json", rows=rows)
    assert [case.output for case in cases] == list(outputs)


@db
@pytest.mark.parametrize(
    ("cell", "problem"), [("#REF!", "the error #REF!"), ("=A1", "the formula")]
)
def test_a_cell_with_no_value_is_refused_where_a_rule_reads_it(cell, problem):
    dataset = imported(workbook(["output", "Banned", "other"], ["Hello", cell, "sorry"]))

    def reading(column):
        rule = {"if": {"check": "contains", "any_of": {"column": column}}}
        return parse_rubric(rubric_data(rule, sees=[]))

    check_cases(reading("other"), dataset)
    with pytest.raises(InputError, match=f"Cell B2, the Banned, is {problem}"):
        check_cases(reading("banned"), dataset)


MEASURED = ["id", "input", "output", "latency_ms", "cost"]


@db
@pytest.mark.parametrize(("write", "filename"), [(table, "cases.csv"), (workbook, "cases.xlsx")])
@pytest.mark.parametrize(
    "units",
    [
        ["", "", "", "ms", "USD"],
        ["-", "text", "text", "(ms)", "[$ per call]"],
        ["단위", "", "", "밀리초", "(단위: 원)"],
    ],
)
def test_a_row_of_units_under_the_header_is_no_case(units, write, filename):
    rows = [["a", "Q", "A", 120, 3], ["b", "R", "B", 80, 4]]
    dataset = imported(write(MEASURED, units, *rows), filename, name="with units")
    assert dataset.digest == imported(table(MEASURED, *rows)).digest
    assert dataset.notes == ["Row 2 gives the columns' units, so it is left out."]


@db
@pytest.mark.parametrize(
    "first",
    [["", "", "ms", "", ""], ["", "Unit?", "", "", "USD"], ["", "", "-", "", "(none)"]],
)
def test_a_case_that_only_mentions_a_unit_is_kept(first):
    assert imported(table(MEASURED, first, ["b", "R", "B", 80, 4])).size == 2


def with_costs(cells):
    rows = ([n, "Q", "A", "", cell] for n, cell in enumerate(cells))
    return imported(table(MEASURED, *rows, delimiter=";"))


@db
@pytest.mark.parametrize(
    ("cells", "total"),
    [
        (["12.000", "1.250,5", "850"], 14_100.5),
        (["12.000", "1.000.000"], 1_012_000),
        (["1,250", "0,5 €"], 1.75),
        (["1 250,5", "2"], 1252.5),
        (["12.000", "0.125"], 12.125),
        (["12,000", "$1,250.50", "n/a"], 13_250.5),
        (["1,200원", "1e3"], 2200),
    ],
)
def test_a_columns_plain_figures_show_how_to_read_the_others(cells, total):
    dataset = with_costs(cells)
    assert (figures_in(dataset)["cost"], dataset.notes) == (total, [])


@db
@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["850", "12.000"], "In the column cost, the point in “12.000” is read as a decimal point"),
        (["1,5", "2.5", "3.000"], "the point in “3.000”"),
        (["850", "about 3"], "In the column cost, “about 3” is not a plain number"),
    ],
)
def test_a_figure_that_is_in_doubt_or_left_out_is_named(cells, said):
    [note] = with_costs(cells).notes
    assert said in note


@db
def test_a_json_number_is_never_in_doubt():
    assert imported('{"output": "A", "latency_ms": 12.000}', "cases.jsonl").notes == []
