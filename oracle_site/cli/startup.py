"""What a command does before it touches the database."""

import os


def load_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "oracle_site.settings"
    django.setup()


def open_database() -> None:
    """Sets Django up, and creates or upgrades the database if it needs that."""
    load_django()
    from oracle_site.schema import bring_up_to_date, opening

    with opening():
        bring_up_to_date()
