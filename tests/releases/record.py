"""Stores one of every kind of record, as a user would, for later releases to open.

At a release's commit, `python -m tests.releases.record N` writes the folder `format-N`. It holds
the data folder, a backup, the input files, and what that release answered about them,
and the outline of its interface.
"""

import gzip
import json
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from oracle_site.cli import main
from tests.fake_judge import MARKER, FakeJudge, error, fails
from tests.support.commands import Cli
from tests.support.programs import wait_for
from tests.support.sites import Site

from .tour import Tour, interface, outlines

# A judge's address is part of each cache key, so it has to be the same in every release.
JUDGE_PORT = 18431
JUDGE_KEY = "key-of-the-stored-judge"
NEVER_DECIDED = "Yes, really."  # The judge invents a quote for it, so no verdict is cached.

RUBRIC = """\
name: Support 상담
metrics:
  - key: accuracy
    role: You are a fact checker.
    sees: [input, context]
    rules:
      - key: altered-fact
        if: The output states a number that differs from the context.
        against: context
        examples:
          - {context: It takes 3 days., output: It takes three days., status: PASS, why: The same.}
        canaries:
          - {context: Refunds take 30 days., output: "Refunds take 90 days. [[fail]]"}
    gate:
      block: {regressions_over: 0}
      warn: {pass_rate_below: 1}
  - key: helpful
    rules:
      - {key: no-answer, unless: The output answers the input., then: 1}
      - {key: long, if: {check: longer_than, limit: 8, unit: words}, then: 3}
    else: 5
    pass_at: 3
    gate:
      warn: {mean_score_below: 5}
  - key: privacy
    rules:
      - {key: personal-data, if: {check: pii}}
      - {key: promise, if: {check: contains, any_of: [guarantee, 보장]}, tags: [ko]}
"""
LATER_RULE = "      - {key: ticket, if: {check: regex, pattern: 'TICKET-\\d+'}}\n"
CHAT = [
    {"role": "system", "content": "Answer briefly."},
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "content": "Hello! How can I help?"},
    {"role": "user", "content": "How long does a refund take?"},
    {"role": "assistant", "content": "A refund takes 30 days."},
]


def cases(**outputs):
    rows = [
        {"id": "plain", "input": "Refund?", "output": "Refunds take 30 days. 😀"},
        {"id": "wrong", "input": "When?", "output": f"It takes 90 days. {MARKER}"},
        {
            "id": "ko",
            "input": "환불은요?",
            "output": "30일 안에 환불을 보장합니다.",
            "tags": ["ko"],
        },
        {"id": "phone", "input": "Who?", "output": "Call 010-2345-6789 and ask about the refund."},
        {"id": "doubted", "input": "Sure?", "output": f"Within a month. {MARKER}"},
        {"id": "invented", "input": "Really?", "output": NEVER_DECIDED},
        {"id": "chat", "messages": CHAT},
    ]
    rows[1]["labels"] = {"accuracy": "FAIL"}
    for row in rows:
        row["context"] = "Refunds take 30 days."
        if row["id"] in outputs:
            row["output"] = outputs[row["id"]]
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


FILES = {
    "rubric-1.yaml": RUBRIC,
    "rubric-2.yaml": RUBRIC + LATER_RULE,
    "cases-1.jsonl": cases(),
    "cases-2.jsonl": cases(plain=f"Refunds take 60 days. {MARKER}"),
    "no-ids.csv": "input,context,output\nRefund?,30 days.,In 30 days.\nRefund?,30 days.,Soon.\n",
}
READ = """
    rubrics/ rubrics/1/ rubrics/1/draft/ rubrics/1/versions/ rubrics/1/versions/1/
    rubrics/1/versions/2/ judges/ judges/1/changes/ datasets/
    datasets/1/cases/ datasets/2/cases/ datasets/3/cases/ runs/ runs/2/compare/?baseline=1
    runs/1/cases/2/ runs/1/cases/4/ runs/1/cases/5/
"""
READ_OF_RUN = ("report/", "reviews/", "cases/1/")
RUNS = 4
DRAIN = "from runs_app.execution.worker import drain; drain()"


def ok(response):
    assert response.is_success, response.text
    return response.json()


def fill(site, judge, inputs):
    def post(path, **body):
        return ok(site.api.post(path, json=body))

    def upload(path, file, **fields):
        return ok(site.api.post(path, files={"file": (file, FILES[file])}, data=fields))

    def settle(run):
        wait_for(lambda: ok(site.api.get(f"runs/{run}/progress/"))["state"] != "running")
        site.cli.python(DRAIN)

    def launch(rubric, dataset, **options):
        rubric = f"Support 상담@{rubric}"
        settle(post("runs/", rubric=rubric, dataset=dataset, judges=["team"], **options)["id"])

    def review(run, case, metric, action, **fields):
        post(f"runs/{run}/reviews/", case=case, metric=metric, action=action, **fields)
        settle(run)

    site.add_user("reviewer", "reviewer")
    settings = {"base_url": judge.url, "model": "fake-judge", "api_key": JUDGE_KEY}
    post("judges/", name="team", input_price=1, output_price=4, **settings)
    upload("rubrics/import/", "rubric-1.yaml")
    upload("rubrics/import/", "rubric-2.yaml", publish="true", note="No ticket numbers")
    draft = ok(site.api.get("rubrics/1/draft/"))
    draft["definition"]["metrics"][0]["role"] = "당신은 사실 확인 담당자입니다."
    body = {"definition": draft["definition"], "revision": draft["revision"]}
    ok(site.api.put("rubrics/1/draft/", json=body))
    upload("datasets/", "cases-1.jsonl", name="answers")
    upload("datasets/", "cases-2.jsonl", name="answers")
    upload("datasets/", "no-ids.csv", name="no-ids")

    judge.script(NEVER_DECIDED, fails("words that are not there"))
    launch(1, "answers@1", repeats=3, name="First", labels={"branch": "main"})
    review(1, "wrong", "accuracy", "confirm", note="It is 30.")
    review(1, "doubted", "accuracy", "overturn", note="한 달은 30일입니다.")
    review(1, "phone", "privacy", "overturn", note="Our own number.")
    review(1, "phone", "privacy", "undo")
    review(1, "ko", "helpful", "invalidate", note="Read it again.")
    review(1, "invented", "accuracy", "overturn", status="PASS", note="It is right.")
    post("runs/1/pin/")
    launch(2, "answers@2", labels={"branch": "change"})
    assert site.cli("run", inputs / "rubric-1.yaml", "no-ids", "--judge", "team").returncode in (
        0,
        3,
    )
    judge.respond = lambda _request: error(401, "Incorrect API key provided")
    launch(2, "answers@2", use_cache=False, combined=True, name="Paused")


def answers(site):
    paths = READ.split()
    paths += [f"runs/{run}/{part}" for run in range(1, RUNS + 1) for part in READ_OF_RUN]
    text = json.dumps({path: ok(site.api.get(path)) for path in paths}, ensure_ascii=False)
    return json.loads(text.replace(site.url, ""))


def record(folder, scratch):
    inputs = folder / "inputs"
    inputs.mkdir(parents=True)
    for name, text in FILES.items():
        (inputs / name).write_text(text)
    cli = Cli(scratch / "home")
    site = Site(cli)
    try:
        with FakeJudge(JUDGE_PORT) as judge:
            fill(site, judge, inputs)
        recorded = {"token": site.token, "answers": answers(site)}
    finally:
        site.stop()
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(recorded).encode()))
    assert cli("manage", "backup", folder / "backup.zip").returncode == 0
    shutil.make_archive(folder / "home", "zip", cli.home)


def record_interface(folder, scratch):
    cli = Cli(scratch / "toured")
    site = Site(cli, ["--no-worker"])

    def command(*words):
        done = cli(*words)
        return done.returncode, done.stdout

    try:
        with FakeJudge() as judge, chdir(scratch):
            answers = Tour(site.api, command, lambda: cli.python(DRAIN), judge).take()
        offered = sorted(interface(main, ok(site.api.get("schema/"))))
    finally:
        site.stop()
    recorded = {"interface": offered, "tour": outlines(answers)}
    (folder / "interface.json.gz").write_bytes(gzip.compress(json.dumps(recorded).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(__file__).parent.resolve() / f"format-{sys.argv[1]}"
        record(release, Path(scratch))
        record_interface(release, Path(scratch))
