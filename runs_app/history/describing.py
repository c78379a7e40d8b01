"""What judged a run, for telling a change in the outputs from a change in the judging."""

from django.utils.translation import gettext as _

from ..models import Run


def rubric_title(run: Run) -> str:
    if run.version:
        return f"{run.rubric.name}@{run.version.number}"
    return _("%(name)s (unpublished snapshot %(number)s)") % {
        "name": run.rubric.name,
        "number": run.snapshot_id,
    }


def judge_title(run: Run) -> str:
    return " + ".join(judge["model"] for judge in run.judges)


def judge_change(before: Run, now: Run) -> str:
    """A sentence, or "" if the same judges were asked in the same way. A name is no difference."""
    if not (before.judges and now.judges):
        return ""
    if _models(before) != _models(now):
        titles = {"before": judge_title(before), "now": judge_title(now)}
        return _("The judge changed from %(before)s to %(now)s.") % titles
    earlier, later = ([each.identity for each in run.endpoints] for run in (before, now))
    if any(each not in later for each in earlier):
        return _("The judge's address, parameters or output mode changed.")
    if before.repeats != now.repeats:
        repeats = {"before": before.repeats, "now": now.repeats}
        return _("The judge's repeats changed from %(before)s to %(now)s.") % repeats
    if before.combined != now.combined:
        return _("Only one of the runs asked the judge about all metrics in one call.")
    return ""


def rubric_change(before: Run, now: Run) -> str:
    if before.snapshot_id == now.snapshot_id:
        return ""
    titles = {"before": rubric_title(before), "now": rubric_title(now)}
    return _("The rubric changed from %(before)s to %(now)s.") % titles


def _models(run: Run) -> list[str]:
    return sorted(judge["model"] for judge in run.judges)
