from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from oracle_site.backups.writing import write_backup


class Command(BaseCommand):
    help = "Write everything to one file, as of one moment. The server may keep running."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, help="the file to write, such as backup.zip")
        parser.add_argument(
            "--without-secret",
            action="store_true",
            help="leave out the secret that decrypts the judges' keys",
        )

    def handle(self, path: Path, without_secret: bool, **options: Any) -> str:
        rows = write_backup(path, with_secret=not without_secret)
        advice = (
            "To read the judges' keys after a restore, you will also need this site's secret."
            if without_secret
            else "It holds the secret that decrypts the judges' keys, so keep it private."
        )
        return f"Wrote {rows:,} rows to {path}. {advice}"
