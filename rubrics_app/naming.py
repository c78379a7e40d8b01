"""A rubric's name is how commands find it, so no two share one."""

from itertools import count

import pydantic
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from .engine import rubric as engine
from .engine.errors import InputError
from .models import Rubric

_NAME = pydantic.TypeAdapter[str](engine.Name)


def claim_name(rubric: Rubric, name: str) -> None:
    """Save the rubric under this name."""
    try:
        rubric.name = _NAME.validate_python(name)
    except pydantic.ValidationError as error:
        raise InputError(_("A name is one line of 1 to 200 characters.")) from error
    try:
        with transaction.atomic():
            rubric.save()
    except IntegrityError as error:
        raise InputError(
            _("Another rubric, perhaps an archived one, is named “%(name)s”.") % {"name": name}
        ) from error


def unused_name(name: str) -> str:
    stem = name[:190]
    taken = set(Rubric.objects.filter(name__startswith=stem).values_list("name", flat=True))
    numbered = (f"{stem} {number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name
