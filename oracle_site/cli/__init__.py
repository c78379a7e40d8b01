"""The `rubric-oracle` command. Each module imports Django only once it runs, so help is quick."""

import gc
import os
import sys
import traceback
from importlib import import_module
from typing import Any

import click

from rubrics_app.engine.errors import InputError

from .startup import GC_THRESHOLD, protect_streams

COMMANDS = [
    "serve",
    "run",
    "resume",
    "report",
    "compare",
    "accept",
    "draft",
    "lint",
    "convert",
    "worker",
    "manage",
]


class BadInput(click.ClickException):
    exit_code = 2


class Unfinished(click.ClickException):
    exit_code = 3


class Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        protect_streams()
        gc.set_threshold(GC_THRESHOLD)
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f".{cmd_name}", __name__).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            raise Unfinished("Interrupted.") from None
        except Exception as error:
            # Python's own exit code for a crash is 1, which a pipeline would read as BLOCK.
            raise Unfinished(explain(error)) from error


def explain(error: Exception) -> str:
    from oracle_site.logs import discreet_traceback, explain_outage

    if "django.conf" in sys.modules and (outage := explain_outage(error)):
        return outage
    if isinstance(error, OSError):
        return str(error)
    if os.environ.get("RUBRIC_ORACLE_DEBUG") == "1":
        traceback.print_exception(error)
    else:  # A CI log can be public.
        click.echo(discreet_traceback(error), err=True)
    return "An internal error stopped the command. RUBRIC_ORACLE_DEBUG=1 shows it in full."


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rubric-oracle")
def main() -> None:
    """Gate releases on a language-model judge whose every quote is verified by code."""
