from getpass import getuser
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User

from oracle_site.accounts.credentials import finish_reset


class Command(changepassword.Command):
    help = "Reset a user's password. That ends their sessions and API tokens."

    def handle(self, *args: Any, **options: Any) -> str:
        username = options["username"] or getuser()
        before = User.objects.filter(username=username).first()
        super().handle(*args, **options)  # It refuses an unknown name.
        assert before
        finish_reset(before, None)
        return f"The password of {username} is changed, and their sessions and tokens have ended."
