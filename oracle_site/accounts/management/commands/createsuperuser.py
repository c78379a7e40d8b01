from typing import Any

from django.contrib.auth.management.commands import createsuperuser


class Command(createsuperuser.Command):
    help = "Create an administrator."

    def handle(self, *args: Any, **options: Any) -> None:
        # Django would insist on an address, and this site sends no mail.
        super().handle(*args, **options | {"email": options["email"] or ""})
