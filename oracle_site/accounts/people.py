"""The administrators' page: who has an account, and what each may do."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from rubrics_app.engine.errors import InputError
from rubrics_app.projects import current_project

from . import access
from .credentials import issue_invitation, issue_reset_link, open_links, withdraw
from .forms import NO_ACCESS, InvitationForm, RoleForm
from .identities import role_from_groups
from .models import Link
from .pages import logged_in, redirect_with_secret, render_with_secret
from .provider import rank
from .roles import Role, administrators, role_of

SHOWN = 50

administrators_only = permission_required("auth.change_user", raise_exception=True)


@administrators_only
@never_cache
def people(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return people_page(request, form)
    path = issue_invitation(logged_in(request), **form.cleaned_data)
    advice = _("Send this link to the person you invite. It works once, within 7 days.")
    return redirect_with_link(request, path, advice)


@administrators_only
@require_POST
@never_cache
def reset_password(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk, is_active=True)
    path = issue_reset_link(user, logged_in(request))
    advice = _("Send this link to %(name)s to set a new password. It works once, within a day.")
    return redirect_with_link(request, path, advice % {"name": user.username})


def redirect_with_link(request: HttpRequest, path: str, advice: str) -> HttpResponse:
    link = request.build_absolute_uri(settings.PUBLIC_URL + path)
    return redirect_with_secret(request, "people", link, advice)


def people_page(request: HttpRequest, form: InvitationForm) -> HttpResponse:
    users = User.objects.select_related("identity").prefetch_related("groups", "memberships")
    users = users.order_by("-is_active", "username")
    if sought := request.GET.get("q", "").strip():
        users = users.filter(Q(username__icontains=sought) | Q(identity__address__icontains=sought))
    page = Paginator(users, SHOWN).get_page(request.GET.get("page"))
    invitations = open_links(Link.Kind.INVITATION).select_related("issued_by").order_by("-pk")
    invitations = invitations.filter(Q(project=current_project()) | Q(role=Role.ADMINISTRATOR))
    context = {
        "form": form,
        "people": [(user, role_of(user)) for user in page],
        "page": page,
        "sought": sought,
        "named_project": current_project() if hasattr(request, "projects") else None,
        "invitations": [(link, Role(link.role)) for link in invitations],
        "roles": Role.choices,
    }
    return render_with_secret(request, "accounts/people.html", context)


@administrators_only
@require_POST
def withdraw_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    withdraw(get_object_or_404(Link, pk=pk, kind=Link.Kind.INVITATION), logged_in(request))
    messages.success(request, _("The invitation is withdrawn."))
    return redirect("people")


@administrators_only
@require_POST
def change_role(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    form = RoleForm(request.POST)
    if not form.is_valid():
        raise BadRequest("Unknown role")
    role = "" if form.cleaned_data["role"] == NO_ACCESS else form.cleaned_data["role"]
    label = Role(role).label if role else _("No access")
    done = _("The role of %(name)s is now %(role)s.") % {"name": user.username, "role": label}
    with reporting(request, done):
        access.change_role(user, role, logged_in(request))
        if rank(returning := role_from_groups(user, current_project())) > rank(role):
            warning = _(
                "At the next sign-on, a group will give %(name)s the role %(role)s again. "
                "Remove them from that group too, or deactivate them."
            )
            names = {"name": user.username, "role": Role(returning).label}
            messages.warning(request, warning % names)
    return back_to_people(request)


@administrators_only
@require_POST
def set_active(request: HttpRequest, pk: int, active: bool) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    done = _("%(name)s can log in again.") if active else _("%(name)s is deactivated.")
    with reporting(request, done % {"name": user.username}):
        access.set_active(user, active, logged_in(request))
    return back_to_people(request)


@contextmanager
def reporting(request: HttpRequest, done: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, done)


def back_to_people(request: HttpRequest) -> HttpResponse:
    """Back to the same part of the list, unless its administrator has just stepped down."""
    if not administrators().filter(pk=logged_in(request).pk).exists():
        return redirect("home")
    part = {name: request.POST[name] for name in ("q", "page") if request.POST.get(name)}
    return redirect(reverse("people", query=part))
