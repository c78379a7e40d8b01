from typing import Any

from axes.utils import reset as lift_lockout
from django.contrib.auth.management.commands import createsuperuser
from django.contrib.auth.models import User


class Command(createsuperuser.Command):
    help = "Create an administrator."

    def handle(self, *args: Any, **options: Any) -> None:
        # Django would insist on an address, and this site sends no mail.
        super().handle(*args, **options | {"email": options["email"] or ""})
        # The name may have been tried before it had an account.
        lift_lockout(username=User.objects.latest("pk").username)
