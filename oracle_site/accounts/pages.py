"""Logging in, one-time links, and a person's own password and tokens."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any, cast

from axes.utils import reset as lift_lockout
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from oracle_site.problems import problem

from .credentials import create_token, find_link, finish_reset, use_up
from .forms import JoinForm, LoginForm, TokenForm
from .models import AccountChange, Link, record_change
from .roles import Role, administrators, grant_role, role_of

SECRET_COOKIE = "new_secret"
SECRET_SECONDS = 60


def logged_in(request: HttpRequest) -> User:
    """The middleware has turned strangers away."""
    return cast(User, request.user)


def redirect_with_secret(request: HttpRequest, page: str, secret: str, advice: str) -> HttpResponse:
    """A new link or token is shown after a redirect, so that a reload makes no second one.

    It travels in a cookie, since the session would put it in the database.
    """
    response = redirect(page)
    response.set_cookie(
        SECRET_COOKIE,
        _signer(request).sign_object({"secret": secret, "advice": advice}),
        max_age=SECRET_SECONDS,
        path=response.url,
        secure=request.is_secure(),
        httponly=True,
        samesite="Strict",
    )
    return response


def render_with_secret(
    request: HttpRequest, template: str, context: dict[str, Any]
) -> HttpResponse:
    """Shows, once, what `redirect_with_secret` has sent."""
    try:
        shown = _signer(request).unsign_object(request.COOKIES.get(SECRET_COOKIE, ""))
    except signing.BadSignature:
        return render(request, template, context)
    response = render(request, template, context | shown)
    response.delete_cookie(SECRET_COOKIE, path=request.path)
    return response


def _signer(request: HttpRequest) -> signing.Signer:
    return signing.Signer(salt=f"{SECRET_COOKIE}:{request.user.pk}")


class Login(LoginView):
    form_class = LoginForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        own = {"needs_setup": not administrators().exists(), "has_sign_on": bool(settings.OIDC)}
        return super().get_context_data(**own, **kwargs)


@login_not_required
@never_cache
def follow_link(request: HttpRequest, kind: str, secret: str) -> HttpResponse:
    link = find_link(kind, secret)
    if link is None:
        return dead_link_page(request)
    sent = request.POST if request.method == "POST" else None
    form = SetPasswordForm(link.user, sent) if link.user else JoinForm(sent)
    if not form.is_valid():
        role = link.role and Role(link.role).label
        return render(request, "accounts/link.html", {"form": form, "link": link, "role": role})
    user = form.save(commit=False)  # Hashing is slow, so it stays out of the transaction.
    if not redeem(link, user):
        return dead_link_page(request)
    login(request, user, "django.contrib.auth.backends.ModelBackend")
    return redirect("home")


@transaction.atomic
def redeem(link: Link, user: User) -> bool:
    if not use_up(link):
        return False
    if link.user:
        finish_reset(User.objects.get(pk=user.pk), user)
        user.save(update_fields=["password"])
    else:
        user.save()
        grant_role(user, link.role, link.project)
        record_change(
            AccountChange.Action.JOINED, user.username, user, role=link.role, project=link.project
        )
        lift_lockout(username=user.username)
    return True


def dead_link_page(request: HttpRequest) -> HttpResponse:
    advice = _("It was used, withdrawn or has expired. Log in, or ask for a new link.")
    return problem(request, 404, _("This link no longer works"), advice)


def password(request: HttpRequest) -> HttpResponse:
    user = logged_in(request)
    form = PasswordChangeForm(user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        context = {"form": form, "has_sign_on": bool(settings.OIDC)}
        return render(request, "accounts/password.html", context)
    update_session_auth_hash(request, form.save())
    Link.objects.filter(user=user).delete()
    messages.success(request, _("Your password is changed, and your other sessions have ended."))
    return redirect("password")


@never_cache
def tokens(request: HttpRequest) -> HttpResponse:
    user = logged_in(request)
    form = TokenForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        secret = create_token(user, form.cleaned_data["name"])
        advice = _("Copy your token now. It will not be shown again.")
        return redirect_with_secret(request, "tokens", secret, advice)
    context = {
        "form": form,
        "tokens": user.tokens.order_by("-pk"),
        "role": role.label if (role := role_of(user)) else _("No access"),
    }
    return render_with_secret(request, "accounts/tokens.html", context)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(logged_in(request).tokens, pk=pk)
    token.delete()
    messages.success(request, _("The token “%(name)s” is revoked.") % {"name": token.name})
    return redirect("tokens")


def client_address(request: HttpRequest) -> str | None:
    if settings.BEHIND_PROXY:
        # The proxy adds the last address. The client could have written any before it.
        forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2]
        with suppress(ValueError):
            return str(ip_address(forwarded.strip()))
    return request.META.get("REMOTE_ADDR")


def locked_out(request: HttpRequest, *details: Any) -> HttpResponse:
    advice = _("Try again in 15 minutes, or ask an administrator for a link to reset the password.")
    return problem(request, 429, _("Too many failed logins"), advice)
