"""The commands and API calls that the first release's manual shows, with what each one gives.

`record.py` stores the outline of a release's answers, and a test holds today's to it.
"""

import csv
import io
import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

from tests.fake_judge import MARKER, fails

RUBRIC = """\
name: Tour
metrics:
  - key: accuracy
    role: You are a fact checker.
    sees: [input, context]
    rules:
      - key: altered-fact
        if: The output states a number that differs from the context.
        against: context
        examples: [{context: Three days., output: 3 days., status: PASS, why: The same.}]
        canaries: [{context: In 30 days., output: "In 90 days. [[fail]]"}]
    gate:
      block: {pass_rate_below: 1}
      warn: {drop_over: 0.02, regressions_over: 0}
  - key: relevance
    rules:
      - key: silent
        when: The input is a question.
        unless: The output answers it.
        then: 1
        canaries: [{input: "When?", output: "Goodbye. [[fail]]"}]
      - {key: aside, if: The output covers another topic., quoted_over: 300, then: 3}
    else: 5
    pass_at: 3
    gate:
      warn: {mean_score_below: 5}
"""
CHECKS = r"""
name: Checks
metrics:
  - key: prose
    sees: [input, context]
    rules:
      - {key: banned, if: {check: contains, any_of: {column: banned}, whole_words: true}}
      - {key: promise, if: {check: contains, any_of: [guarantee, 무조건], ignore_case: true}}
      - {key: ticket, if: {check: regex, pattern: '(?i)ticket-\d+'}}
      - {key: long, if: {check: longer_than, limit: 3, unit: sentences}}
      - {key: private, if: {check: pii, kinds: [email, phone], allow: ['@example.com']}}
      - {key: invented, if: {check: ungrounded_number}}
  - key: exact
    rules:
      - {key: order, tags: [order], unless: {check: json, schema: {required: [count]}}}
      - {key: compiles, tags: [code], unless: {check: python}}
      - {key: answer, tags: [quiz], unless: {check: equals_reference, ignore_case: true}}
"""
GOOD, BAD = "Refunds take 30 days.", f"Refunds take 90 days. {MARKER}"
BROKEN = [
    {"output": "Cheap! We GUARANTEE it.", "banned": "Cheap"},
    {"output": "See TICKET-7. Call 010-2345-6789. Yes. Do."},
    {"output": "{}", "tags": "order"},
    {"output": "print(nothing)", "tags": ["code"]},
    {"answer": "seoul", "ground_truth": "Seoul", "tag": "quiz"},
]


def cases(*outputs):
    return [
        {"id": f"c{n}", "input": f"When is refund {n}?", "context": [GOOD], "output": output}
        | {"tags": ["ko"], "labels": {"accuracy": "FAIL" if MARKER in output else "PASS"}}
        for n, output in enumerate(outputs)
    ]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


FILES = {
    "rubric.yaml": RUBRIC.encode(),
    "later.yaml": RUBRIC.replace("300", "200").encode(),
    "checks.yaml": CHECKS.encode(),
    "vague.yaml": b"{name: Vague, metrics: [{key: a, rules: [{key: b, if: It is messy.}]}]}",
    "good.jsonl": lines(cases(GOOD, GOOD + " Thanks.", GOOD + " Bye.")),
    "bad.jsonl": lines(cases(GOOD, BAD, BAD + " Bye.")),
    "broken.jsonl": lines({"question": "Why?", "context": GOOD} | row for row in BROKEN),
    "korean.csv": "질문,Draft\n언제?,무조건 내일\n".encode("cp949"),
}
RESULT_FILTERS = """
    metric=accuracy&status=FAIL rule=altered-fact score=0 tag=ko case=c1 status=UNDECIDED
    status=PENDING judged=FAIL status=FAIL&baseline=PASS review=none label=FAIL doubt=flipped
    unstable=altered-fact panel=F q=Bye page_size=1
"""
RUN_FILTERS = "gate=BLOCK state=finished dataset_name=bad label=branch=main q=Second"
READ_OF_A_RUN = """
    progress/ outcome/ report/ report/?format=junit report/?format=markdown report/?format=csv
    report/?format=scorecards cases/1/ compare/ compare/?format=text compare/?format=junit
    compare/?format=markdown compare/?format=csv trust/?metric=accuracy&judge=0&source=imported
    trust/cases/?metric=accuracy&judge=0&source=all&label=FAIL&verdict=FAIL
"""


class Tour:
    """`command` gives an exit code and the standard output. `work` does what a worker would."""

    def __init__(self, api, command, work, judge):
        self.api, self.command, self.work, self.judge = api, command, work, judge
        self.answers, self.ids = {}, {"judge_url": judge.url}

    def take(self):
        """In the current folder. Returns each step's answer."""
        for name, content in FILES.items():
            Path(name).write_bytes(content)
        self.judges()
        self.rubrics()
        self.datasets()
        self.runs()
        self.commands()
        self.reviews()
        self.deletions()
        return self.answers

    def note(self, step, answer):
        while step in self.answers:
            step += " again"
        self.answers[step] = answer

    def call(self, step, keep=None, files=(), key=None, **fields):
        method, path = step.format(**self.ids).split(" ")
        sent = {"json": fields} if fields else {}
        if files:
            sent = {"data": fields, "files": {at: (n, FILES[n]) for at, n in files.items()}}
        headers = {"Idempotency-Key": key} if key else {}
        response = self.api.request(method, path.lstrip("/"), headers=headers, **sent)
        body = parsed(response.text)
        self.note(step, {"code": str(response.status_code), "body": body})
        if keep:
            assert response.is_success, (step, response.text)
            self.ids[keep] = body["id"]
        return body

    def run(self, step):
        words = shlex.split(step.format(**self.ids))
        code, printed = self.command(*words)
        written = {
            each: parsed(Path(each).read_text()) for each in words if each.startswith("out/")
        }
        self.note(step, {"code": str(code), "printed": parsed(printed), **written})

    def judges(self):
        self.call("GET /")
        self.call("GET runs")
        self.call("GET judges/presets/")
        limits = {"concurrency": 8, "requests_per_minute": None, "timeout": 60}
        given = {"name": "team", "base_url": self.judge.url, "model": "fake-judge", **limits}
        given |= {"parameters": {"max_tokens": 512}, "output_mode": "json_schema"}
        given |= {"largest_prompt": 9000, "input_price": 1, "output_price": 4}
        self.call("POST judges/", "judge", api_key="a-key-for-the-tour", **given)
        self.call("PUT judges/{judge}/", **given | {"timeout": 30})
        self.call("PATCH judges/{judge}/", api_key="")
        self.judge.script("will be paid within 90 days", fails("90 days", source="30 days"))
        self.call("POST judges/{judge}/test/")
        self.call("POST judges/{judge}/models/")
        for path in ("?name=team&model=fake-judge", "{judge}/", "{judge}/changes/"):
            self.call(f"GET judges/{path}")

    def rubrics(self):
        self.call("POST rubrics/lint/", files={"file": "vague.yaml"})
        self.call("POST rubrics/lint/", yaml=RUBRIC)
        self.call("POST rubrics/import/", "first", {"file": "rubric.yaml"}, publish="true")
        self.call("POST rubrics/import/", "second", yaml=FILES["later.yaml"].decode(), note="Less")
        self.ids["rubric"] = self.call("GET rubrics/?name=Tour&archived=false")["results"][0]["id"]
        draft = self.call("GET rubrics/{rubric}/draft/")
        definition = draft["definition"]
        definition["metrics"][0]["role"] = "You check facts."
        edit = {"definition": definition, "revision": draft["revision"]}
        revision = self.call("PUT rubrics/{rubric}/draft/", **edit)["revision"]
        definition["metrics"][0]["role"] = "You check numbers."
        self.call("PUT rubrics/{rubric}/draft/", **edit)
        tried = {"judge": self.ids["judge"], "metric": "accuracy"}
        self.call("POST rubrics/{rubric}/draft/try/", case=cases(BAD)[0], **tried)
        self.call("POST rubrics/{rubric}/draft/try-samples/", **tried)
        self.call("POST rubrics/{rubric}/publish/", note="Role", revision=revision, overwrite=False)
        self.call("POST rubrics/{rubric}/draft/merge/")
        revision = self.call("GET rubrics/{rubric}/draft/")["revision"]
        self.call("POST rubrics/{rubric}/restore/", version=1, revision=revision)
        self.call("POST rubrics/{rubric}/duplicate/", "copy", name="Copy")
        self.call("PATCH rubrics/{copy}/", archived=True)
        self.call("POST rubrics/", definition=definition, name="Named", note="New")
        self.call("POST rubrics/", name="Empty")
        for path in ("versions/", "versions/1/", "export/", "versions/1/export/", "diff/?a=1&b=2"):
            self.call("GET rubrics/{rubric}/" + path)
        for path in ("{first}/", "{first}/export/", "diff/?a={first}&b={second}"):
            self.call(f"GET snapshots/{path}")
        self.call("GET rubrics/starters/?page_size=1")

    def datasets(self):
        korean = {"files": {"file": "korean.csv"}, "encoding": "cp949", "column": "output=Draft"}
        self.call("POST datasets/preview/", **korean)
        self.call("POST datasets/", "korean", name="korean", model="gpt-4o", **korean)
        self.call("POST datasets/", "good", name="good", cases=cases(GOOD, GOOD, GOOD))
        self.call("POST datasets/", name="good", cases=cases(GOOD, GOOD, GOOD))
        self.call("POST datasets/", name="twice", cases=cases(GOOD) * 2)
        self.call("GET datasets/?name=good&version=1")
        for path in ("", "download/?format=jsonl", "download/?format=csv"):
            self.call("GET datasets/{good}/" + path)
        self.call("GET datasets/{good}/cases/?search=refund&tag=ko&label=accuracy:PASS&id=c1")

    def runs(self):
        stored = {"rubric": "Tour@1", "dataset": "good", "judges": ["team"]}
        self.call("POST runs/estimate/", **stored)
        self.call("POST runs/", "main", key="41", labels={"branch": "main"}, **stored)
        self.call("POST runs/", key="41", labels={"branch": "main"}, **stored)
        self.call("POST runs/", key="41", **stored)
        self.call("POST runs/", misspelt=True, **stored)
        self.work()
        self.call("POST runs/{main}/pin/")
        files = {"rubric": "rubric.yaml", "dataset": "bad.jsonl"}
        options = {"repeats": 3, "combined": False, "use_cache": True, "fail_fast": False}
        options |= {"max_cost": 5, "concurrency": 2, "written_by": "gpt-4o", "publish": False}
        named = {"name": "Second", "labels": '{"team": "support"}', "dataset_name": "bad"}
        self.call(
            "POST runs/", "run", files, judges="team", baseline="branch=main", **options | named
        )
        self.work()
        for path in ("", *READ_OF_A_RUN.split(), "compare/?baseline={main}"):
            self.call("GET runs/{run}/" + path)
        for query in RESULT_FILTERS.split():
            self.call("GET runs/{run}/results/?" + query)
        for query in (*RUN_FILTERS.split(), "rubric={rubric}&dataset={good}"):
            self.call(f"GET runs/?{query}")
        self.call("GET runs/find/?run=branch=main")
        self.call("GET judges/{judge}/report/")
        self.call("DELETE runs/{main}/pin/")
        self.call("POST runs/{main}/rerun/", "again", key="42")
        self.call("POST runs/{again}/cancel/")
        self.call("POST runs/{again}/resume/", max_cost=9)
        given = {"judge": self.ids["judge"], "dataset": self.ids["good"]}
        self.call("POST rubrics/{rubric}/draft/test/", **given)
        self.work()
        self.call("GET rubrics/{rubric}/draft/test/")

    def reviews(self):
        queue = self.call("GET runs/{run}/reviews/queue/?metric=accuracy&sample=30&page_size=5")
        first = {name: queue["results"][0][name] for name in ("case", "metric", "seen", "item")}
        review = "POST runs/{run}/reviews/"
        self.call(review, action="overturn", note="The policy changed.", **first)
        self.call(review, action="confirm", **first)
        self.call(review, case=first["case"], metric="accuracy", action="undo")
        marked = {"status": "FAIL", "rule": "altered-fact", "evidence": {"start": 0, "end": 7}}
        self.call(review, case="c0", metric="accuracy", action="overturn", **marked)
        self.call(review, case="c0", metric="relevance", action="invalidate", reason="misread_rule")
        self.work()
        self.call(review + "confirm/", results=[{"case": "c2", "metric": "accuracy"}])
        self.call("GET runs/{run}/reviews/?case=c0&metric=accuracy&action=overturn&sampled=false")
        self.call("GET runs/{run}/report/")

    def commands(self):
        reports = "--json out/{0}.json --junit out/{0}.xml --markdown out/{0}.md --csv out/{0}.csv"
        model = "--model fake-judge --base-url {judge_url} --parameter max_tokens=512 --prices 1 4"
        for step in (
            "lint rubric.yaml",
            "lint vague.yaml",
            "lint good.jsonl",
            "run checks.yaml broken.jsonl --json -",
            "run vague.yaml korean.csv --encoding cp949 --column output=Draft --judge team",
            "run rubric.yaml missing.csv --judge team",
            f"run rubric.yaml good.jsonl {model} --label branch=dev --name Dev --max-cost 9",
            f"run later.yaml bad.jsonl {model} --baseline branch=dev --label branch=pr --publish "
            "--combined --no-cache --repeats 2 --concurrency 2 --written-by gpt-4o "
            + reports.format("run"),
            "run Tour@1 bad@1 --judge team --fail-fast",
            f"run rubric.yaml good.jsonl {model} --no-cache --max-cost 0.000001 --concurrency 1",
            "report branch=pr --scorecards -",
            "resume {main} --max-cost 9 --json -",
            "compare branch=dev branch=pr " + reports.format("compare"),
        ):
            self.run(step)

    def deletions(self):
        self.call("DELETE runs/{run}/")
        self.call("DELETE datasets/{good}/")
        self.call("DELETE datasets/{good}/?with_runs=true")
        self.call("DELETE datasets/{korean}/")
        self.call("DELETE judges/{judge}/")


def parsed(text):
    """JSON, JSON Lines, XML and CSV as data. Text for people stays text."""
    if text.startswith("<?xml"):
        return _element(ElementTree.fromstring(text))
    if text.startswith("\ufeff"):
        return list(csv.DictReader(io.StringIO(text[1:])))
    if not text.startswith(("{", "[")):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return [json.loads(line) for line in text.splitlines()]


def _element(element):
    return {element.tag: element.attrib | {"children": list(map(_element, element))}}


def outline(data, place=""):
    """Each key with its kind of value. Statuses and codes are kept, but not ids, times or prose."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from outline(value, f"{place}.{key}")
    elif isinstance(data, list):
        yield f"{place}: {'a list' if data else 'empty'}"
        for value in data:
            yield from outline(value, f"{place}[]")
    elif isinstance(data, str):
        is_kept = place == ".code" or re.fullmatch("PASS|FAIL|WARN|BLOCK|INCONCLUSIVE", data)
        yield f"{place}: {data if is_kept else 'text'}"
    else:
        yield f"{place}: {'a number' if type(data) in (int, float) else json.dumps(data)}"


def outlines(answers):
    return {step: sorted(set(outline(answer))) for step, answer in answers.items()}


def interface(command, schema):
    """Each option of each command, and each call of the API with its parameters and fields."""
    for name in command.list_commands(None):
        for parameter in command.get_command(None, name).params:
            options = parameter.opts + parameter.secondary_opts
            takes = "as a flag" if getattr(parameter, "is_flag", False) else f"× {parameter.nargs}"
            yield from (f"{name} {option} {takes}" for option in options if option.startswith("-"))
    for path, calls in schema["paths"].items():
        for method, call in calls.items():
            yield f"{method} {path}"
            yield from (f"{method} {path} ?{each['name']}" for each in call.get("parameters", []))
            for media_type, body in call.get("requestBody", {}).get("content", {}).items():
                fields = schema["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]
                yield from (f"{method} {path} {media_type} {each}" for each in fields["properties"])
