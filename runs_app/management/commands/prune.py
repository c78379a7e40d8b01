import os
from datetime import timedelta
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError
from django.utils import timezone

from rubrics_app.projects import Project, every_project, in_project, normal_name
from runs_app.database import bytes_on_disk, shrink
from runs_app.lifecycle.delete import a_run_is_at_work, finish_deletions
from runs_app.lifecycle.prune import Pruned, prune
from runs_app.reports.plain_text import inert

MOST_DAYS = 36_500


class Command(BaseCommand):
    help = "Remove old runs and what only they used. Baselines, decisions and labels stay."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--older-than", type=int, required=True, metavar="DAYS", help="Since the run ended.")
        add("--dry-run", action="store_true", help="List what would go and stay. Change nothing.")
        add(
            "--project",
            default=os.environ.get("RUBRIC_ORACLE_PROJECT") or None,
            metavar="NAME",
            help="Only this project. By default, RUBRIC_ORACLE_PROJECT or else all of them.",
        )
        add(
            "--ignore-label",
            action="append",
            default=["commit"],  # CI gives each run its own, so it would keep them all.
            metavar="KEY",
            help="Keep no run for the sake of a label with this key, as for commit.",
        )
        add("--no-shrink", action="store_true", help="Leave the freed space in the database.")

    def handle(self, older_than: int, dry_run: bool, project: str | None, **options: Any) -> None:
        if not 0 <= older_than <= MOST_DAYS:
            raise CommandError(f"--older-than must be from 0 to {MOST_DAYS:,} days.", returncode=2)
        if any("=" in key for key in options["ignore_label"]):
            raise CommandError("--ignore-label takes a key alone, such as build.", returncode=2)
        names = list(Project.objects.values_list("name", flat=True))
        if project is not None and normal_name(project) not in names:
            raise CommandError(f"There is no project “{project}”.", returncode=2)
        before, size = timezone.now() - timedelta(days=older_than), bytes_on_disk()
        for name in [normal_name(project)] if project else names:
            if len(names) > 1:
                self.stdout.write(f"Project {name}")
            with in_project(name):
                pruned = prune(before, options["ignore_label"], dry_run)
            if dry_run or options["verbosity"] > 1:
                self._list(pruned)
            self._sum_up(pruned, dry_run)
        if dry_run:
            self.stdout.write("This was a dry run, so nothing has changed.")
            return
        with every_project():
            finish_deletions()
            if not options["no_shrink"]:
                self._shrink(size)

    def _list(self, pruned: Pruned) -> None:
        lines = {number: f"Remove run {number}" for number in pruned.runs}
        lines |= {number: f"Keep run {number}: {why}" for number, why in pruned.kept.items()}
        for number in sorted(lines):
            self.stdout.write(inert(lines[number]))
        for name in pruned.datasets:
            self.stdout.write(inert(f"Remove dataset {name}"))

    def _sum_up(self, pruned: Pruned, dry_run: bool) -> None:
        done = "to remove" if dry_run else "removed"
        self.stdout.write(
            f"Runs {done}: {len(pruned.runs):,}. Dataset versions {done}: "
            f"{len(pruned.datasets):,}. Old runs kept: {len(pruned.kept):,}."
        )
        for key, count in pruned.kept_by_key.most_common(3):
            if count > 1:
                line = f"{count:,} of them are kept only for their label “{key}”."
                advice = f"If you find no baseline by it, --ignore-label {key} lets them go."
                self.stdout.write(inert(f"{line} {advice}"))

    def _shrink(self, size_before: int) -> None:
        try:
            is_done = shrink(should_stop=a_run_is_at_work)
        except OperationalError as error:
            cause = str(error).partition("\n")[0]
            raise CommandError(
                f"The runs are removed, but the database could not be shrunk: {cause}. "
                "It needs free disk for a copy of what stays, and no backup under way."
            ) from error
        if is_done:
            sizes = (f"{size / 2**20:,.1f} MB" for size in (size_before, bytes_on_disk()))
            self.stdout.write("The database went from {} to {}.".format(*sizes))
        else:
            self.stdout.write(
                "A run is at work, so the database keeps its size and reuses the freed space. "
                "To shrink it, prune again when the run has ended."
            )
