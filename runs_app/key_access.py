"""Who may set the server's workers going on a run that a command began with `--model`."""

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.versions import Author

from .models import Run


def check_key_access(run: Run, author: Author) -> None:
    """The command read the key from its own environment. A worker would read the server's."""
    variables = [each.api_key_env for each in run.endpoints if each.judge_id is None]
    if any(variables) and not (author and author.has_perm("rubrics_app.change_judge")):
        message = _(
            "This run's judge is not a stored one, and only an administrator may send it the "
            "server's %(variable)s. Start a new run with a stored judge."
        )
        raise InputError(message % {"variable": ", ".join(filter(None, variables))})
