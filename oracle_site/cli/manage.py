import click

from .startup import load_django, open_database

# These work on the code, or open the database in their own way, so they must not migrate first.
LEAVE_DATABASE_ALONE = {
    "help",
    "-h",
    "--help",
    "backup",
    "check",
    "compilemessages",
    "makemessages",
    "makemigrations",
    "restore",
    "showmigrations",
    "spectacular",
    "sqlmigrate",
}


@click.command("manage", add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Back up, restore, or run one of Django's commands.

    `manage help` lists them, and `manage help NAME` explains one.
    """
    from django.core.management import execute_from_command_line

    if not arguments or arguments[0] in LEAVE_DATABASE_ALONE:
        load_django()
    else:
        open_database()
    execute_from_command_line(["rubric-oracle manage", *arguments])
