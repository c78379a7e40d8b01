import pytest

from rubrics_app.engine.targets.files import dump_target, load_target
from rubrics_app.engine.targets.model import InvalidTarget

FILE = """
name: support-v2
http:
  url: https://bot.example.com/chat
  api_key_env: BOT_TOKEN
  body: {question: "{{input}}", user: "{{ customer_id }}", top_k: 3, debug: false, code: "007"}
  output: $.answer
  context: $.sources[*].text
concurrency: 4
"""


def test_a_file_is_read_and_written_back():
    target = load_target(FILE)
    assert (target.kind, target.concurrency, target.timeout) == ("http", 4, 60)
    assert list(target.http.body.values())[2:] == [3, False, "007"]
    assert target.columns_needed == ["customer_id"]
    assert load_target(dump_target(target)) == target


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "A target has a `name`"),
        ("name: a", "exactly one of"),
        ("name: a\npython: a.py:f\ncommand: [b]", "exactly one of"),
        ("name: a\nhttp:\n  ulr: x", "line 3: http.ulr: This key is unknown. Did you mean `url`?"),
        ("name: a\nhttp: {url: 'http://{{host}}/chat'}", "never filled"),
        ("name: a\nhttp: {url: 'http://bot.test{{path}}'}", "never filled"),
        ("name: a\nhttp: {url: 'http://bot.test/?api_key=s3cret'}", "Everyone can read"),
        ("name: a\nhttp: {url: 'http://bot.test', headers: {X-Api-Key: s3cret}}", "Everyone can"),
        ("name: a\nhttp: {url: 'http://bot.test', output: answer}", "not a JSONPath"),
        ("name: a\nhttp: {url: 'http://bot.test', api_key_env: RUBRIC_ORACLE_X}", "never sent"),
        ("name: a\ncommand: [echo, '{{input}}']", "standard input"),
        ("name: a\npython: bot.py", "bot.py:answer"),
        ("name: a\npython: a.py:f\nmay_read_variables: true", "unknown"),
    ],
)
def test_a_fault_is_named_with_its_place(text, said):
    with pytest.raises(InvalidTarget, match=r"bot\.yaml") as raised:
        load_target(text, "bot.yaml")
    assert said in str(raised.value)
    assert "s3cret" not in str(raised.value)
