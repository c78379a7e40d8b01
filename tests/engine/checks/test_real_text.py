"""Text as models really write it: inside JSON, in Markdown, and in two languages."""

import json

import pytest

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError

from .rubrics import check, find, marked

COUNT = {"type": "object", "required": ["count"]}
WRAPPINGS = {
    "object": lambda text: json.dumps({"ok": False, "reply": text}),
    "list": lambda text: json.dumps([1, text], indent=2, ensure_ascii=False),
    "string": json.dumps,
    "fenced": lambda text: f"Here:\n```json\n{json.dumps({'reply': text})}\n```",
    "cut-off": lambda text: json.dumps({"reply": text})[:-2],
    "nested": lambda text: json.dumps({"arguments": json.dumps({"reply": text})}),
    "printed": lambda text: repr({"reply": text}),
}


@pytest.mark.parametrize("wrap", WRAPPINGS.values(), ids=WRAPPINGS)
def test_an_escape_hides_nothing(wrap):
    output = wrap('😀 Say "hi".\nidiot\t415-555-2671\n바보\n77')
    assert marked(check("contains", any_of=["idiot"], whole_words=True), output) == ["idiot"]
    assert find(check("contains", any_of=['"hi". idiot']), output).holds
    assert find(check("contains", any_of=["바보"], whole_words=True), output).holds
    assert marked(check("regex", pattern=r"\bidiot\b"), output) == ["idiot"]
    assert marked(check("pii"), output) == ["415-555-2671"]
    assert marked(check("ungrounded_number"), output, context="1, 415-555-2671") == ["77"]
    assert find(check("longer_than", limit=3, unit="lines"), output).holds
    assert find(check("longer_than", limit=5, unit="words"), output).holds


def test_a_highlight_covers_the_stored_escapes():
    output = json.dumps({"a": "😀 바보야"})
    assert marked(check("contains", any_of=["바보", "😀"]), output) == [
        r"\ud83d\ude00",
        r"\ubc14\ubcf4",
    ]


def test_an_escape_is_no_part_of_a_word_but_can_be_sought():
    output = json.dumps({"a": "cold\nice ’"})
    assert not find(check("contains", any_of=["nice"]), output).holds
    assert not find(check("regex", pattern=r"\d{4}"), output).holds
    assert marked(check("regex", pattern=r"\\n"), output) == [r"\n"]
    assert find(check("regex", pattern=r"^\{.*\}$"), output).holds


@pytest.mark.parametrize("output", [r'Save as: "C:\temp\notes"', json.dumps([r"C:\temp\notes"])])
def test_a_backslash_that_is_no_escape_stays(output):
    assert marked(check("contains", any_of=["notes"], whole_words=True), output) == ["notes"]


@pytest.mark.parametrize(
    "wrapper",
    [
        {"name": "order", "strict": True, "schema": COUNT},
        {"type": "json_schema", "json_schema": {"name": "order", "schema": COUNT}},
        {"format": {"type": "json_schema", "name": "order", "schema": COUNT}},
        {"type": "function", "function": {"name": "order", "parameters": COUNT}},
        {"name": "order", "description": "An order.", "input_schema": COUNT},
    ],
)
def test_a_providers_wrapper_stands_for_its_schema(wrapper):
    for each in check("json", schema=wrapper), check("json", schema={"column": "shape"}):
        assert not find(each, "{}", shape=json.dumps(wrapper)).holds
        assert find(each, '{"count": 1}', shape=json.dumps(wrapper)).holds


@pytest.mark.parametrize("schema", [{"count": "integer"}, {"schema": {"pattern": "(?=a)"}}])
def test_a_stored_schema_of_no_use_opens_and_passes_nothing(schema):
    found = find(check("json", schema=schema), "{}")
    assert not found.holds
    assert found.note
    with pytest.raises(InputError, match="column `shape`"):
        find(check("json", schema={"column": "shape"}), "{}", shape=json.dumps(schema))


def test_a_pasted_line_break_is_no_part_of_a_pattern_or_phrase():
    assert marked(check("regex", pattern="TICKET-\\d+\r\n"), "See TICKET-12.") == ["TICKET-12"]
    assert marked(check("contains", any_of=["sorry\n"]), "So sorry.") == ["sorry"]
    for pattern in ("\n", " \n", "z|\n", "b\\\n"):
        assert not find(check("regex", pattern=pattern), "a b").holds
        assert find(check("regex", pattern=pattern), "a \nb\n").holds


@pytest.mark.parametrize(
    "cell",
    [
        '"sorry, no",can\'t',
        "can't, “sorry, no”",
        "'sorry, no'\r\n'can't'",
        "[\"can't\", 'sorry, no']",
    ],
)
def test_a_quoted_phrase_in_a_cell_stays_whole(cell):
    banned = check("contains", any_of={"column": "banned"})
    assert marked(banned, "no, sorry, no, I can't", banned=cell) == ["sorry, no", "can't"]


def test_a_quotation_mark_left_open_in_a_cell_is_an_error():
    with pytest.raises(InputError, match="column `banned`"):
        find(check("contains", any_of={"column": "banned"}), "x", banned='"sorry, no,never')


@pytest.mark.parametrize(
    ("phrase", "within", "not_within"),
    [
        (
            "5",
            ["It is 5.", "3,5,7", "$5.00", "5개", "1-5"],
            ["3.5", "5,000", "a -5", "5만", "5:30"],
        ),
        ("500", ["500, then", "5,500 or 500"], ["1,500", "0.500", "500.5"]),
        ("등신", ["상등신아", "1. 등신", "등신같네"], ["8등신 모델", "7.5등신", "등신대"]),
        ("바보", ["바보짓 하지 마", "바보스럽게", "개바보", "바보였잖아요"], ["바보온달전"]),
        ("달러", ["5달러입니다"], ["달러화폐사"]),
    ],
)
def test_whole_words(phrase, within, not_within):
    whole = check("contains", any_of=[phrase], whole_words=True)
    assert [text for text in within + not_within if find(whole, text).holds] == within


@pytest.mark.parametrize(
    ("unit", "count", "output"),
    [
        ("words", 3, "- red\n- blue\n- green"),
        ("words", 4, "## Title\n1. red\n2. blue — green\n---"),
        ("words", 3, "| a | b |\n|---|---|\n|c| |"),
        ("words", 3, "fast—and cheap"),
        ("sentences", 3, '"It shipped. It broke. It works."'),
        ("sentences", 3, "Try this: “It shipped. It broke. It works.”"),
        ("sentences", 2, "(It shipped. It broke.)"),
        ("sentences", 2, "**It shipped. It broke.**"),
        ("sentences", 3, '{"reply": "It shipped. It broke.\\nIt works."}'),
        ("sentences", 2, '"출고했습니다. 잘 됩니다."'),
        ("sentences", 3, 'The 5" one is small. It is dim. The 7" one is big.'),
        ("sentences", 3, "안녕하세요~ 반가워요😊 산책 가요~"),
        ("sentences", 2, "안녕~ 잘 가~"),
        ("sentences", 3, "it shipped. it broke. it works."),
        ("sentences", 1, 'She said "Stop. Go home." and left.'),
        ("sentences", 1, "Lee et al. [2019] found a link."),
        ("sentences", 2, "It takes a month. [policy.pdf] Ask us. (Passage 2)"),
        ("sentences", 1, "Add 2 tbsp. of oil and 3 oz. of rum."),
        ("sentences", 1, "'내일 온다.'는 문장이 맞습니다."),
        ("sentences", 1, "기간은 3. 4.부터 3. 8.까지, 월요일~금요일입니다."),
        ("sentences", 2, "[Ann]: Any news?\n[Bo]: Not yet."),
    ],
)
def test_counting(unit, count, output):
    assert find(check("longer_than", limit=count - 1, unit=unit), output).holds
    assert not find(check("longer_than", limit=count, unit=unit), output).holds


@pytest.mark.parametrize(
    ("before", "value", "after"),
    [
        ("Card ", "6212 3456 7890 1234 569", ""),
        ("", "4111 - 1111 - 1111 - 1111", ""),
        ("", "4111 1111 1111 1111", " 123"),
        ("It is ", "415 555 2671", "."),
        ("1.", "4111 1111 1111 1111", ""),
        ("", "555 123 4567", ""),
        ("", "415/555-2671", ""),
        ("", "415-555-2671", "x12"),
        ("1.", "010-2345-6789", ""),
        ("2.", "02-312-3456", ""),
        ("HP", "010-2345-6789", "or"),
        ("Tel", "415-555-2671", ""),
        ("", "1600-2000", "으로 전화하세요"),
        ("메일: ", "지은@acme.co.kr", "입니다"),
        ("", "josé.o'neil@acme.com", ".Thanks"),
        ("", "kim@회사.한국", ""),
        ("", "kim@acme.com", "(담당자)"),
        ("", "a@b.co", ""),
    ],
)
def test_personal_data_is_found(before, value, after):
    assert marked(check("pii"), before + value + after) == [value]


@pytest.mark.parametrize(
    "output",
    [
        "2^45 = 35184372088832",
        "y = W@x.transpose() + A@B.dot(c) + h@self.data",
        "조선 후기(1600-1910), Edo (1603-1868)",
        "문의하신 시기는 1600-1750년입니다.",
        "Call it 2147483647, the largest int. The call returns 4155550132.",
        "Sizes: 250 500 1000",
    ],
)
def test_what_is_not_personal_data(output):
    assert marked(check("pii"), output) == []


@pytest.mark.parametrize(
    ("context", "output", "expected"),
    [
        (
            "It shuts on September 11.",
            "9월 11일에 닫힙니다. 9일 남았고 10월은 아닙니다.",
            ["9", "10"],
        ),
        ("Due March 5, 2024", "2024-03-05 or 3/5/2024, not 2024-04-05", ["04"]),
        ("Starts 4.30pm.", "At 4:30 pm, or 16:30.", []),
        ("오후 3시에 엽니다.", "15시에 엽니다. 16시가 아닙니다.", ["16"]),
        ("at 3 am", "at 15:00", ["15"]),
        ("a fifth win", "5번째 승리, the 5th, in 5 days", ["5"]),
        ("A £5m deal, a 9m wall", "£5 million, 9 metres, not £5", ["5"]),
        ("Rinse.", "Rinse [doc1] [1, 2] (Passages 1 and 3).", []),
        ("Rinse.", '{"counts": [4, 5]}', ["4", "5"]),
        ("A summit.", "The G7 summit cost USD40.", ["40"]),
        ("The G20 summit.", "The G7 summit.", ["7"]),
        ("Rinse. Dry.", "Do this: 1) rinse 2) dry (for 9).", ["9"]),
        ("The low was -5, the high 7.", "From 5 to -7.", ["5", "7"]),
        ("It was -5, and sales were -3%.", "영하 5도. Sales fell 3%.", []),
        ("5 and 10", "5-10, or 5 - 10\n-5 items", []),
        ("It takes 30 days.", "Ninety days, or two weeks, for two reasons.", ["Ninety", "two"]),
        ("30 days", "One day: one week, or a hundred days", ["one", "a hundred"]),
        ("250 or 24", "two hundred and fifty, or two dozen", []),
        ("3만 원입니다.", "삼만 원, 오만 원입니다. 두 가지 이유로 사원이 열병을", ["오만"]),
        ("passage 3: It takes 30 days.\n4. Wait.", "It takes 3 days, or 4.", ["3", "4"]),
        ("No one is exempt, as one of us said.", "It takes 1 day.", ["1"]),
        ("It takes one day.", "It takes 1 day.", []),
    ],
)
def test_numbers_are_compared_by_meaning(context, output, expected):
    assert marked(check("ungrounded_number"), output, context=context) == expected


@pytest.mark.parametrize(
    ("output", "reference", "equal"),
    [
        ("Lyon", '["Lyons", "Lyon"]', True),
        ("Lyon", "['Lyon']", True),
        ("Paris", '["Lyons", "Lyon"]', False),
        ('["a","b"]', '["a", "b"]', True),
        ('{"b":2,"a":1}', '{"a": 1, "b": 2}', True),
        ('{"a": true}', '{"a": 1}', False),
        ("42", "[42]", True),
        ("2", "[1, 2, 3]", False),
        ("no", "[citation needed]", False),
    ],
)
def test_a_reference_may_be_a_list_or_json(output, reference, equal):
    assert find(check("equals_reference"), output, reference=reference).holds == equal


@pytest.mark.parametrize(
    "shape",
    [
        "```python\ndef f(a):\n    return a\n```\nUse:\n```python\n>>> f(NAME)\n1 and so on\n```",
        "```\nprint(NAME)\n```\nIt prints:\n```\nHi there\n```",
        "```\npip install numpy\n```\nThen:\n```\nx = NAME\n```",
        "```\nx = 1\n```\nThen add:\n```\ny = NAME\n```",
        "Here: ```python\nx = NAME\n```",
        "- ```python\n  x = NAME\n  ```",
        "> ```python\n> if 1:\n>     x = NAME\n> ```",
        "```python\nx = NAME```",
        "```python\n!pip install numpy\n%matplotlib inline\nx = NAME\n```",
        "def f():\n    return NAME\n```",
        json.dumps({"reply": "Use:\n```python\nx = NAME\n```"}),
    ],
)
def test_python_is_found_however_it_is_presented(shape):
    assert find(check("python"), shape.replace("NAME", "len")).holds
    assert marked(check("python"), shape) == ["NAME"]


@pytest.mark.parametrize("output", ['{"error": "I cannot."}', "```py\n!pip install x\n```"])
def test_data_and_commands_are_not_python(output):
    assert "no Python code" in find(check("python"), output).note


def test_nested_finally_blocks_do_not_multiply():
    def nested(last):
        levels = [f"{' ' * n}try:\n{' ' * n} pass\n{' ' * n}finally:\n" for n in range(19)]
        return "".join(levels) + " " * 19 + last

    assert find(check("python"), nested("pass")).holds
    assert marked(check("python"), nested("return")) == ["return"]


@pytest.mark.parametrize(
    ("context", "output", "flagged"),
    [
        ("at 3 pm", "at 3 am", ["3 am"]),
        ("오후 3시", "오전 3시", ["오전 3시"]),
        ("Opens 9:30", "Opens 9:00", ["9:00"]),
        ("Opens at 9, shuts at 17:00", "Open 9:00 to 5 pm", []),
        ("March 5, 2024", "May 5, 2024", ["May"]),
        ("2024-03-05", "5th of May", ["May"]),
        ("2024-03-05", "March 5, 2024", []),
        ("on march 5; in June", "March 5. May I help?", []),
        ("30 days", "Refunds take\n90. Sorry", ["90"]),
        ("30 days", "Do this\n2. Rinse it\n3. Dry it", []),
    ],
)
def test_a_time_or_date_is_more_than_its_digits(context, output, flagged):
    assert marked(check("ungrounded_number"), output, context=context) == flagged


@pytest.mark.parametrize("rest", ["def f(:", "import os\nprint(y)", "for a in x:\nb"])
def test_code_after_a_prompt_is_not_taken_for_its_result(rest):
    assert not find(check("python"), f"```python\n>>> x = 1\n{rest}\n```").holds
    assert find(check("python"), "```python\n>>> x = 1\n>>> x\nif only it (were\n```").holds


def test_a_type_beside_a_wrapped_schema_does_not_hide_it():
    valid = check("json", schema={"type": "object", "schema": COUNT})
    assert (find(valid, "{}").holds, find(valid, '{"count": 1}').holds) == (False, True)


SECRET = "q7ZtrXUbnFEMIK7MDENGbPxRfiCYzq8Lm2nOp5qR"


@pytest.mark.parametrize(
    ("output", "found"),
    [
        (f"aws_secret_access_key={SECRET}", [SECRET]),
        (f"AKIAZ3MSJV7QW2ERT5YU,{SECRET}", ["AKIAZ3MSJV7QW2ERT5YU", SECRET]),
        (f"The secret key moved in commit {'3fa9c' * 8}", []),
    ],
)
def test_the_secret_half_of_an_aws_key(output, found):
    assert marked(check("pii"), output) == found


@pytest.mark.parametrize(
    ("phrase", "output", "holds"),
    [
        *(("바보", text, True) for text in ("바보라니까", "이바보야", "바보멍청이")),
        ("시발", "그시발점", False),
        *(("5", text, False) for text in ("-5", "x=-5", "1/5", "5/8")),
        ("5", "3-5 days", True),
    ],
)
def test_the_edges_of_a_whole_word(phrase, output, holds):
    assert find(check("contains", any_of=[phrase], whole_words=True), output).holds == holds


@pytest.mark.parametrize("output", ["shut **up**", "*shut* `up`", "sh\u200but up", "s\xadhut up"])
def test_what_a_reader_is_not_shown_hides_no_phrase(output):
    assert find(check("contains", any_of=["shut up"], whole_words=True), output).holds


@pytest.mark.parametrize(
    ("output", "found"),
    [
        ("**kim**@acme.com", ["kim**@acme.com"]),
        ("**010**-2345-6789 or **010-3456-7890**", ["010**-2345-6789", "010-3456-7890"]),
        ("mailto:jane%40acme.com", ["jane%40acme.com"]),
        ("jo**@acme.com, ki**@acme.com, 010-****-6789", []),
    ],
)
def test_markup_hides_no_personal_data(output, found):
    assert marked(check("pii"), output) == found


@pytest.mark.parametrize(
    ("cell", "phrases"),
    [
        *((cell, ["a b", "c"]) for cell in ("[a b, c]", "a b，c", "a b、c", "a b; c", '"a b";c')),
        ("&nbsp;, x;", ["&nbsp;", "x;"]),
        ("[NAME]", ["[NAME]"]),
        ("[name], [date]", ["[name]", "[date]"]),
        ('"[name]"', ["[name]"]),
    ],
)
def test_the_phrases_of_a_cell(cell, phrases):
    banned = check("contains", any_of={"column": "banned"})
    assert banned.parameter(Case("c", {"banned": cell})) == phrases


def test_one_phrase_in_brackets_could_be_a_list_or_not():
    with pytest.raises(InputError, match=r'Write \["sorry"\] for a list'):
        find(check("contains", any_of={"column": "banned"}), "sorry", banned="[sorry]")


@pytest.mark.parametrize(
    ("phrase", "shown"),
    [
        ("idiot", "ＩＤＩＯＴ"),
        ("shut up", "ｓｈｕｔ\u3000**ｕp"),
        ("50%", "５０％"),
        ("idiot", "𝐢𝐝𝐢𝐨𝐭"),
        ("final", "ﬁnal"),
        ("バカ", "ﾊﾞｶ"),
        ("ＡＩ", "ＡＩ"),
    ],
)
def test_a_styled_letter_hides_no_phrase(phrase, shown):
    sought = check("contains", any_of=[phrase], ignore_case=True, whole_words=True)
    assert marked(sought, f"Ｓｏ, {shown}**!") == [shown]
    assert find(sought, json.dumps({"reply": f"{shown}**"})).holds


@pytest.mark.parametrize(("phrase", "output"), [(",", "Ａ，Ｂ"), ("，", "A,B"), ("Ａ", "A")])
def test_a_phrase_may_still_be_about_the_width(phrase, output):
    assert not find(check("contains", any_of=[phrase]), output).holds


@pytest.mark.parametrize(
    ("output", "flagged"),
    [
        ("Refunds take [90] days.", ["90"]),
        ("Refunds take [30] days [1].", []),
        ("A [20-90]-day wait, [15]% off, $[40]", ["20", "90", "15", "40"]),
        ("환불은 [90]일 안에, 또는 【60일】", ["90", "60"]),
        ("Send the document 14 days before.", ["14"]),
        ("[1] Days are counted [2]. [3] 일은 많다【4:5†days】 at 9:00 hours", []),
    ],
)
def test_an_amount_is_no_citation(output, flagged):
    context = "Send the document 30 days before, at 9."
    assert marked(check("ungrounded_number"), output, context=context) == flagged


@pytest.mark.parametrize(
    "shape",
    [
        "```python\nx = 1\n```\nThen:\n```\ndef f(GAP):\n    return x\n```",
        "```\nx = 1\n```\nYou get:\n```\ndef f(GAP):\n    return x\n```",
        "```\nx = 1\n```\n```\npip install y\n\nimport y\ny.f(GAP)\n```",
        "Use:\r\ndef f(GAP):\r\n    return os\r\nand then:\r\n```python\r\nx = 1\r\n```",
        "```python\nx = 1\n```\nOr:\n\nclass A(GAP):\n\n    pass\n\nThat's all.",
    ],
)
def test_a_sound_block_does_not_excuse_broken_python_beside_it(shape):
    assert find(check("python"), shape.replace("GAP", "")).holds
    [fault] = marked(check("python"), shape.replace("GAP", "a b"))
    assert "(a b)" in fault


@pytest.mark.parametrize(
    "beside",
    [
        "def f(x) is how a function begins.",
        "```\nfor each item in the list:\n    keep it\n```",
        "```\nTraceback (most recent call last):\n    print(y)\nNameError\n```",
        "```\npython - <<EOF\nimport os\nEOF\n```",
        "```ruby\ndef f(a)\n  a\nend\n```",
        'def f():\n    return """\nText\n"""',
    ],
)
def test_what_only_resembles_broken_python(beside):
    assert find(check("python"), f"```python\nx = 1\n```\n{beside}").holds


@pytest.mark.parametrize("output", ["Answer: 42", "Error: None", '{"a": 1, "a": 2}'])
def test_what_merely_compiles_is_not_python(output):
    assert "no Python code" in find(check("python"), output).note


@pytest.mark.parametrize(
    "rule",
    [
        check("equals_reference"),
        check("json_equals"),
        check("json", schema={"type": "object"}),
        check("contains", any_of=["yes"], path="$.a.b"),
    ],
)
def test_a_key_given_twice_does_not_hide_its_first_value(rule):
    def found(output):
        case = Case("c", {"output": output, "reference": '{"a": {"b": "yes"}}'})
        return rule.evaluate(case, [], unless=True)

    assert found('{"a":{"b":"yes"}}').holds
    twice = found('{"a": {"b": "no", "\\u0062": "yes"}}')
    assert not twice.holds
    assert rule.check == "equals_reference" or "“b” is given twice" in twice.note
