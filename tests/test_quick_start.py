import json
import re
import shlex

from tests import ROOT
from tests.fake_judge import fails


def test_the_quick_start_works_as_written(cli, judge, bot, tmp_path):
    page = (ROOT / "docs/quick-start.md").read_text("utf-8")
    blocks = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    cases, rubric, first, addition, second, questions, target, third = blocks
    (tmp_path / "cases.csv").write_text(cases, "utf-8")
    (tmp_path / "rubric.yaml").write_text(rubric, "utf-8")
    checked = cli(*shlex.split(first)[1:])
    assert (checked.returncode, "«guarantee»" in checked.stdout) == (1, True)

    (tmp_path / "rubric.yaml").write_text(rubric + addition, "utf-8")
    judge.script("5 days", fails("5 days", source="30 days"))
    judge.script("at 11", fails("at 11", source="at 6"))
    environment = {"OPENAI_BASE_URL": judge.url, "OPENAI_API_KEY": "key"}
    judged = cli(*shlex.split(second.replace("$MODEL", "fake-judge"))[1:], env=environment)
    accuracy = json.loads((tmp_path / "report.json").read_text())["metrics"]["accuracy"]
    assert (judged.returncode, accuracy["pass"], accuracy["fail"]) == (1, 1, 1)
    assert accuracy["canaries"] == [{"rule": "altered-fact", "state": "caught"}]

    (tmp_path / "questions.csv").write_text(questions, "utf-8")
    (tmp_path / "bot.yaml").write_text(target.replace("http://localhost:8080", bot.url), "utf-8")
    for answer, code, gate in [("In 30 days.", 0, "PASS"), ("In 5 days.", 1, "BLOCK")]:
        reply = {"answer": answer, "sources": [{"text": "Refunds take 30 days."}]}
        bot.respond = lambda _heard, reply=reply: reply
        asked = cli(*shlex.split(third.replace("$MODEL", "fake-judge"))[1:], env=environment)
        assert (asked.returncode, asked.stdout.split()[0]) == (code, gate), asked.stderr
    assert len(bot.heard) == 4


def test_every_link_between_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page.name} links to {target}#{anchor}"
