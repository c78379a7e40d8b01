"""`convert` keeps what a promptfoo config means, and lists whatever it cannot keep."""

import json
import shlex
from itertools import product
from pathlib import Path

import pytest
import yaml

from tests.fake_judge import fails, passes

OUT = Path("rubric-oracle")
BOT = {"id": "https", "config": {"url": "http://127.0.0.1:9/ask", "body": {"q": "{{prompt}}"}}}
HELLO = {"vars": {"prompt": "Hi"}, "assert": [{"type": "contains", "value": "Hello"}]}


@pytest.fixture
def convert(command):
    def invoke(*options, **config):
        config = {"providers": [BOT], "tests": [HELLO]} | config
        Path("promptfooconfig.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
        return command("convert", "promptfooconfig.yaml", *options)

    return invoke


def cases(name="cases"):
    return list(map(json.loads, (OUT / f"{name}.jsonl").read_text("utf-8").splitlines()))


def failing(report):
    """The ids of the cases that fail. No result may be undecided."""
    results = [
        (case["test_trace_id"], result["final_status"])
        for case in report["cases"]
        for result in case["evaluation_metrics"].values()
    ]
    assert {status for _id, status in results} <= {"PASS", "FAIL", "SKIPPED"}
    return {key for key, status in results if status == "FAIL"}


def judged(command, outputs, *options):
    """Runs the rubric on the cases with these outputs."""
    rows = (case | {"output": output} for case, output in zip(cases(), outputs, strict=True))
    Path("answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = command("run", OUT / "rubric.yaml", "answers.jsonl", "--json", "-", *options)
    assert done.exit_code in (0, 1), done.stderr
    return failing(json.loads(done.stdout))


# An assertion, an output that it passes, and one that it fails.
MEANINGS = [
    ("contains", "a, b", "so a, b", "A, B and a"),
    ("contains", 30, "30 days", "3 days"),
    ("contains", "end\n", "the end\nof it", "the end"),
    ("contains", "{{prompt}}!", "Hi!", "Hi"),
    ("contains", "**", "**bold**", "plain"),
    ("icontains", "Paris", "PARIS", "Rome"),
    ("contains-any", ["x1", "y2"], "y2", "Y2"),
    ("contains-any", 'x1, "y, z"', "y, z", "y z"),
    ("icontains-any", ["x1", "y2"], "Y2", "z3"),
    ("contains-all", ["red", "deep", "ed"], "deep red", "red only"),
    ("contains-all", ["abc", "bcd", "x"], "x\nabcd", "abc x"),
    ("icontains-all", ["Red", "a.b"], "A.B RED", "red axb"),
    ("regex", r"^\d{3}-\d+$", "123-4", "a123-4"),
    ("starts-with", "[1]", "[1] yes", "no [1]"),
    ("equals", "no", "no", "not"),
    ("equals", '["a", "b"]', '["a", "b"]', "a"),
    ("equals", {"a": [1, 2], "b": None}, '{"b":null,"a":[1,2]}', '{"a": [2, 1], "b": null}'),
    ("is-json", None, "[1]", "```json\n[1]\n```"),
]


@pytest.mark.parametrize("negation", ["", "not-"])
def test_each_assertion_keeps_its_meaning(db, convert, command, negation):
    meanings = MEANINGS
    if not negation:
        meanings = [*MEANINGS, ("is-json", {"required": ["a"]}, '{"a": 1}', "{}")]
    tests = [
        {"description": f"{holds} {number}", "vars": {"prompt": "Hi"}}
        | {"assert": [{"type": negation + kind, "value": value}]}
        for (number, (kind, value, *_)), holds in product(enumerate(meanings), (True, False))
    ]
    assert convert(tests=tests).exit_code == 0
    outputs = [output for _kind, _value, *pair in meanings for output in pair]
    assert judged(command, outputs) == {f"{bool(negation)} {n}" for n in range(len(meanings))}


def test_csv_tests_with_default_assertions_and_a_judge(db, convert, command, judge):
    Path("tests.csv").write_text(
        "\ufeffanswer,__description,__expected1,__expected2\r\n"
        "Paris,plain,Note: Paris,\r\n"
        'Rome,list,"contains-any: Roma, Rome",llm-rubric: It is polite\r\n'
        "Oslo,rude,not-icontains: sorry,grade: It is warm\r\n"
        "Bern,other,,\r\n",
        encoding="utf-8",
    )
    default = {"assert": [{"type": "contains", "value": "{{answer}}", "metric": "Right city"}]}
    done = convert(prompts=["Is it {{ answer }}?"], tests="file://tests.csv", defaultTest=default)
    assert done.exit_code == 0, done.stderr
    assert "--model MODEL" in done.stdout
    assert cases()[0]["input"] == "Is it Paris?"
    judge.script("Rome, please", passes("please"))
    judge.script("Oslo, idiot", fails())
    outputs = ["Note: Paris", "Rome, please", "Oslo, idiot", "Geneva"]
    options = ("--model", "fake", "--base-url", judge.url)
    assert judged(command, outputs, *options) == {"rude", "other"}
    asked = {request.output: request.user for request in judge.requests}
    assert "It is warm" in asked["Oslo, idiot"]
    assert "Geneva" not in asked


def test_thousands_of_tests_make_a_few_rules(convert):
    rows = (f"q{n},a{n},contains: b{n},llm-rubric: c{n},regex: d{n % 70}\n" for n in range(2000))
    Path("tests.csv").write_text(
        "prompt,__expected1,__expected2,__expected3,__expected4\n" + "".join(rows)
    )
    assert convert(tests=["tests.csv"]).exit_code == 0
    metrics = yaml.safe_load((OUT / "rubric.yaml").read_text())["metrics"]
    sizes = {metric["key"]: len(metric["rules"]) for metric in metrics}
    assert sizes == {"equals": 1, "contains": 1, "llm-rubric": 1, "regex": 50, "regex_2": 20}


def test_files_variables_and_references_are_read_as_promptfoo_reads_them(command):
    Path("more").mkdir()
    Path("more/a.yaml").write_text("- vars: {word: [no, 12:30], page: 'file://page.txt'}\n")
    Path("page.txt").write_text("A page\n")
    Path("prompts.txt").write_text(
        "{{word}}: {{ page | upper }}\n---\n{{greeting}}{# not this #}\n"
    )
    Path("config.yaml").write_text(
        "prompts: [file://prompts.txt]\n"
        "providers: [openai:gpt-4o-mini]\n"
        "defaultTest: {vars: {greeting: 'Say {{word}}'}, assert: [$ref: '#/definitions/a']}\n"
        "definitions: {a: {type: contains, value: yes}}\n"
        "tests: file://more/*.yaml\n"
    )
    assert command("convert", "config.yaml").exit_code == 0
    first, second = cases("cases-1"), cases("cases-2")
    assert [case["input"] for case in first] == ["no: A PAGE", "12:30: A PAGE"]
    assert [case["input"] for case in second] == ["Say no", "Say 12:30"]
    assert len({case["id"] for case in first + second}) == 2
    (metric,) = yaml.safe_load((OUT / "rubric.yaml").read_text())["metrics"]
    assert metric["rules"][0]["unless"] == {"check": "contains", "any_of": ["yes"]}


def test_a_phrase_in_a_list_may_be_a_file(db, convert, command):
    Path("banned.txt").write_text("Acme\n")
    assert convert(**asserting(type="not-contains-any", value=["file://banned.txt"])).exit_code == 0
    assert (judged(command, ["Hello"]), len(judged(command, ["Hello, Acme"]))) == (set(), 1)


def asserting(**assertion):
    return {"tests": [HELLO | {"assert": [*HELLO["assert"], assertion]}]}


def asking(**config):
    return {"providers": [BOT | {"config": BOT["config"] | config}]}


@pytest.mark.parametrize(
    ("config", "place", "reason"),
    [
        (asserting(type="javascript", value="true"), "tests[0].assert[1]", "`javascript`"),
        (asserting(type="regex", value="a(?!b)"), "tests[0].assert[1]", "lookaround"),
        (asserting(type="regex", value="a[^]*b]"), "tests[0].assert[1]", "RE2"),
        (asserting(type="not-regex", value=r"[\uD83C-\uDBFF]."), "tests[0].assert[1]", "RE2"),
        (asserting(type="not-contains", value="</think>"), "tests[0].assert[1]", "set aside"),
        (asserting(type="contains", value="a", transform="x"), "assert[1]", "`transform`"),
        (asserting(type="contains", value="a", weight=0), "assert[1]", "weight: 0"),
        (asserting(type="contains", value="file://a.py"), "assert[1]", "is code"),
        (asserting(type="contains", value="{{ env.KEY }}"), "assert[1]", "env.KEY"),
        (asserting(type="llm-rubric", value="a", threshold=0.8), "assert[1].threshold", "score"),
        (asserting(type="assert-set", threshold=0.5), "assert[1]", "`assert-set`"),
        (asserting(type="is-json", value={"name": "x"}), "assert[1]", "any JSON"),
        ({"tests": [HELLO | {"threshold": 0.5}]}, "tests[0].threshold", "every assertion"),
        ({"tests": [HELLO, "file://gone.csv"]}, "gone.csv", "Cannot read"),
        ({"tests": [HELLO, 7]}, "tests[1]", "keys and values"),
        ({"prompts": ["{% if a %}b{% endif %}"]}, "prompts[0] on tests[0]", "Nunjucks"),
        ({"scenarios": [{"tests": []}]}, "scenarios", "no counterpart"),
        ({"providers": [BOT, "anthropic:claude"]}, "providers[1]", "`anthropic`"),
        ({"providers": [BOT, "openai:responses:o3"]}, "providers[1]", "`openai:responses`"),
        (asking(transformResponse="json.a + json.b"), "config.transformResponse", "whole reply"),
        (asking(body="q={{prompt}}"), "providers[0]", "not JSON"),
        (asking(url="{{env.UNSET_BOT_URL}}/ask"), "providers[0]", "Set that variable"),
        (asking(headers={"X-Api-Key": "sk-secret"}), "headers.X-Api-Key", "BOT_TOKEN"),
    ],
)
def test_what_is_not_converted_is_listed_with_its_place(convert, config, place, reason):
    done = convert(**config)
    assert done.exit_code == 1
    assert place in done.stderr
    assert reason in done.stderr
    written = "".join(path.read_text() for path in OUT.glob("*"))
    assert "sk-secret" not in written + done.output
    assert not (OUT / "rubric.yaml").exists() or reason in (OUT / "rubric.yaml").read_text()


def test_nothing_is_overwritten_unasked(convert):
    OUT.mkdir()
    (mine := OUT / "cases.jsonl").write_text("mine")
    refused = convert()
    assert (refused.exit_code, list(OUT.iterdir()), mine.read_text()) == (2, [mine], "mine")
    assert str(mine) in refused.stderr
    assert convert("--overwrite").exit_code == 0
    assert cases()[0]["input"] == "Hi"


def test_a_question_in_braces_needs_no_quotes(command):
    tests = "[{vars: {prompt: How long?}, assert: [{type: contains, value: days}]}]"
    Path("config.yaml").write_text(f"providers: [{json.dumps(BOT)}]\ntests: {tests}")
    assert command("convert", "config.yaml").exit_code == 0
    assert cases()[0]["input"] == "How long?"


DEEP = pytest.param("a: " + "[" * 100_000, id="deep")


@pytest.mark.parametrize("text", ["a: [", "", "name: A rubric", "tests: &a [*a]", "\udcff", DEEP])
def test_a_file_that_is_no_config_is_refused(command, text):
    Path("config.yaml").write_bytes(text.encode(errors="surrogateescape"))
    refused = command("convert", "config.yaml")
    assert (refused.exit_code, OUT.exists()) == (2, False)
    assert "config.yaml" in refused.stderr


def run_as_advised(command, done, **environment):
    line = next(each for each in done.stdout.splitlines() if "rubric-oracle run" in each)
    ran = command(*shlex.split(line)[1:], "--json", "-", env=environment)
    assert ran.exit_code in (0, 1), ran.stderr
    return failing(json.loads(ran.stdout))


def test_an_http_provider_is_asked_as_promptfoo_would_ask_it(db, convert, command, bot):
    bot.respond = lambda heard: {"data": [{"the text": f"Hello, {heard.body['user']}"}]}
    config = {
        "headers": {"Content-Type": "application/json", "Authorization": "Bearer {{env.MY_KEY}}"},
        "queryParams": {"for": "a&{{name}}"},
        "body": '{"q": {{ prompt | dump }}, "user": "{{name}}", "tone": "{{ tone | upper }}"}',
        "transformResponse": "json?.data[0]['the text']",
    }
    checks = [{"type": "contains", "value": "Kim"}, {"type": "latency", "threshold": 60_000}]
    done = convert(
        providers=[{"id": f"{bot.url}/ask", "config": config}],
        prompts=['Greet "{{name}}"'],
        defaultTest={"assert": checks, "vars": {"tone": "dry"}},
        tests=[{"description": name, "vars": {"name": name}} for name in ("Kim", "Lee")],
    )
    assert done.exit_code == 0, done.stderr
    assert run_as_advised(command, done, MY_KEY="secret-key") == {"Lee"}
    heard = next(each for each in bot.heard if each.body["user"] == "Kim")
    assert heard.body == {"q": 'Greet "Kim"', "user": "Kim", "tone": "DRY"}
    assert heard.path == "/ask?for=a%26Kim"
    assert heard.headers["Authorization"] == "Bearer secret-key"


def test_a_body_may_use_variables_with_no_prompt(db, convert, command, bot):
    config = {"url": bot.url, "body": {"question": "{{topic}}"}, "responseParser": "json.answer"}
    tests = [
        {
            "description": topic,
            "vars": {"topic": topic},
            "assert": [{"type": "equals", "value": "About tea"}],
        }
        for topic in ("tea", "milk")
    ]
    done = convert(providers=[{"id": "http", "config": config}], tests=tests)
    assert run_as_advised(command, done) == {"milk"}


def test_an_openai_provider_is_sent_the_whole_chat(db, convert, command, bot):
    bot.respond = lambda heard: {"choices": [{"message": {"content": "Hello"}}]}
    said = {"system": "Be brief.", "user": "One", "assistant": "Two"}
    chat = [{"role": role, "content": content} for role, content in said.items()]
    Path("chat.json").write_text(json.dumps([*chat, {"role": "user", "content": "{{prompt}}"}]))
    config = {"apiBaseUrl": f"{bot.url}/v1", "apiKeyEnvar": "MY_KEY", "seed": 7}
    done = convert(
        prompts="file://chat.json", providers=[{"openai:chat:small": {"config": config}}]
    )
    assert done.exit_code == 0, done.stderr
    assert run_as_advised(command, done, MY_KEY="secret-key") == set()
    assert bot.heard[0].body == {
        "model": "small",
        "messages": [*chat, {"role": "user", "content": "Hi"}],
        "temperature": 0,
        "max_tokens": 1024,
        "seed": 7,
    }


@pytest.mark.parametrize(
    ("body", "transform"),
    [
        (
            {"q": "{{prompt}}", "n": "{{n}}", "cart": "{{cart}}", "k": "7", "t": "no. {{n}}"},
            "(data, text) => data.answer",
        ),
        (
            '{"q": {{prompt | dump}}, "n": {{n}}, "cart": {{cart | dump}}, "k": 7, '
            '"t": "no. {{n}}"}',
            "(json) => { return json.answer; }",
        ),
    ],
)
def test_a_bot_is_sent_the_values_that_promptfoo_sent(
    db, convert, command, bot, monkeypatch, body, transform
):
    monkeypatch.setenv("BOT_URL", bot.url)
    bot.respond = lambda heard: {"answer": "Hello"}
    config = {"url": "{{env.BOT_URL}}/ask", "body": body, "transformResponse": transform}
    test = {"vars": {"prompt": "Hi", "n": "12", "cart": {"size": 1.5}}}
    test["assert"] = [{"type": "equals", "value": "Hello"}]
    done = convert(providers=[{"id": "https", "config": config}], tests=[test])
    assert done.exit_code == 0, done.output
    ran = command(*shlex.split(done.stdout.splitlines()[-1])[1:])
    assert ran.exit_code == 0, ran.output
    assert bot.heard[0].body == {"q": "Hi", "n": 12, "cart": {"size": 1.5}, "k": 7, "t": "no. 12"}
