"""Where judge and people differ, and correcting the label where the judge is right."""

from django.db import transaction
from django.utils.translation import gettext as _

from rubrics_app.engine.agreement import FAIL, LABELS
from rubrics_app.engine.errors import Conflict
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.engine.scoring.votes import SETTLED
from rubrics_app.versions import Author

from ..database import positions_in
from ..datasets.case_labels import Correction
from ..models import Action, Run
from ..reviews.deciding import Choice, decide
from ..trust.judged_results import OPPOSITE, judged_results, opposed_results
from .labels import text_at
from .themes import lock_labels


def disagreements(run: Run, metric_key: str) -> list[int]:
    """Their positions. An undecided verdict is none: it says nothing against the label."""
    return positions_in(opposed_results(run, metric_key))


@transaction.atomic
def side_with_judge(run: Run, position: int, metric_key: str, author: Author) -> int:
    """Correct the label. Gives the id of the decision that replaced a review, or else 0."""
    lock_labels(run.dataset)
    if not (result := opposed_results(run, metric_key, position).first()):
        raise Conflict(_("The label and the verdict no longer differ on this case."))
    _correct(run, position, metric_key, result.judged_status, author)
    if result.review not in SETTLED:
        return 0
    ladder = Ladder(run.rubric.by_key[metric_key])
    fired = ladder.among(result.judged_fired if result.judged_status == FAIL else 0)
    rule = next((rung.rule.key for rung in fired), "")
    choice = Choice(Action.OVERTURN, status=result.judged_status, rule=rule)
    return decide(run, position, metric_key, choice, author).pk


@transaction.atomic
def undo_siding(run: Run, position: int, metric_key: str, decision_id: int, author: Author) -> None:
    lock_labels(run.dataset)
    decided = judged_results(run, metric_key).filter(judged_status__in=LABELS)
    if not (result := decided.filter(position=position).first()):
        raise Conflict(_("There is no decision to undo."))
    if decision_id:
        decide(run, position, metric_key, Choice(Action.UNDO, seen=str(decision_id)), author)
    text = text_at(run.dataset, position)
    if not decision_id or Correction.objects.filter(text=text, metric=metric_key).exists():
        _correct(run, position, metric_key, OPPOSITE[result.judged_status], author)


def _correct(run: Run, position: int, metric_key: str, status: str, author: Author) -> None:
    """A correction is kept only where a theme or an import says otherwise."""
    case = {"text": text_at(run.dataset, position), "metric": metric_key}
    Correction.objects.filter(**case).delete()
    if judged_results(run, metric_key).filter(position=position, given=OPPOSITE[status]).exists():
        Correction.objects.create(**case, status=status, author=author)
