from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from oracle_site.backups.archive import write_backup


class Command(BaseCommand):
    help = "Write everything to one file, as of one moment. The server may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="the file to write, such as backup.zip")
        secret = parser.add_mutually_exclusive_group()
        secret.add_argument(
            "--with-secret",
            action="store_true",
            help="include the secret that decrypts the stored keys",
        )
        secret.add_argument(
            "--without-secret", action="store_true", help="leave it out (the default)"
        )

    def handle(self, path: Path, with_secret: bool, **options: Any) -> str:
        rows = write_backup(path, with_secret)
        advice = (
            "It holds the secret that decrypts the stored keys, so keep it private."
            if with_secret
            else "To read the stored keys after a restore, you will also need this site's secret. "
            "Keep a copy of that elsewhere, or give --with-secret."
        )
        return f"Wrote {rows:,} rows to {path}. {advice}"
