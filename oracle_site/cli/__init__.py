"""The `rubric-oracle` command. Each module imports Django only once it runs, so help is quick."""

from importlib import import_module
from typing import Any

import click

from rubrics_app.engine.errors import InputError

COMMANDS = ["serve", "run", "resume", "report", "compare", "lint", "worker", "manage"]


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f".{cmd_name}", __name__).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="rubric-oracle")
def main() -> None:
    """Gate releases on a language-model judge whose every quote is verified by code."""
