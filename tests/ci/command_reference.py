"""Writes docs/commands.md from the commands' own help: `python -m tests.ci.command_reference`."""

from pathlib import Path

import click

from oracle_site.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
OPENING = """# Commands

This page is each command's `--help`. `python -m tests.ci.command_reference` writes it again.
[The release gate in CI](ci.md) explains exit codes, reports and `--server`.
"""


def reference():
    root = click.Context(main, None, "rubric-oracle", terminal_width=100, **main.context_settings)
    sections = [OPENING]
    for name in main.list_commands(root):
        shown = click.Context(main.get_command(root, name), root, name).get_help()
        sections.append(f"## {name}\n\n```\n{shown}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference())
