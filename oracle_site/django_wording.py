"""Django's own messages whose Korean has a wrong space or particle.

Only `make messages` reads this. It puts them into our catalogue, which takes precedence.
"""

from django.utils.translation import gettext_lazy, ngettext_lazy

REWORDED = (
    ngettext_lazy("a second ago", "%(count)s seconds ago", "count"),
    ngettext_lazy("a minute ago", "%(count)s minutes ago", "count"),
    ngettext_lazy("an hour ago", "%(count)s hours ago", "count"),
    gettext_lazy("%(delta)s from now"),
    ngettext_lazy("an hour from now", "%(count)s hours from now", "count"),
    ngettext_lazy("a minute from now", "%(count)s minutes from now", "count"),
    gettext_lazy("The password is too similar to the %(verbose_name)s."),
)
