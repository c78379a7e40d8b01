"""Writes docs/commands.md from --help: `python -m tests.site.cli.command_reference`."""

import click

from oracle_site.cli import main
from tests import ROOT

PAGE = ROOT / "docs" / "commands.md"
OPENING = """# Commands

Look up a command's arguments and options. This page is made from the help of each, such as
`rubric-oracle run --help`, and explains an option only where it first appears.
"""


def section(context, explained):
    command, text = context.command, context.make_formatter()
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    records = {option.opts[0]: option.get_help_record(context) for option in options}
    command.format_usage(context, text)
    command.format_help_text(context, text)
    if new := [record for record in records.values() if record not in explained]:
        with text.section("Options"):
            text.write_dl(new)
    if earlier := [name for name, record in records.items() if record in explained]:
        text.write_paragraph()
        text.write_text(f"Also {', '.join(earlier)}")
    explained.update(new)
    return f"## {context.info_name}\n\n```\n{text.getvalue()}```\n"


def reference():
    root = click.Context(main, None, "rubric-oracle", terminal_width=100, **main.context_settings)
    explained = set()
    contexts = [click.Context(main.get_command(root, n), root, n) for n in main.list_commands(root)]
    return "\n".join([OPENING, *(section(context, explained) for context in contexts)])


if __name__ == "__main__":
    PAGE.write_text(reference())
