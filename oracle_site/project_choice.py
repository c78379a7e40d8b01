"""Which project a request works in. Until it is given one, it can read no project's data."""

import re
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from rubrics_app.models import Rubric, Snapshot
from rubrics_app.projects import (
    DEFAULT,
    NO_PROJECT,
    InProject,
    chosen_project,
    every_project,
    in_project,
    normal_name,
    switch_project,
)
from rubrics_app.targets.models import StoredTarget
from runs_app.datasets.models import Dataset, Upload
from runs_app.models import Run, Suggestion

from .accounts.roles import projects_of
from .problems import problem

if TYPE_CHECKING:
    from rest_framework.request import Request

API = "/api/v1"
COOKIE, HEADER = "project", "X-Project"
COOKIE_SECONDS = 365 * 24 * 3600

# What an id names, by the part of the address before it. An address that is missing here is looked
# for in the current project alone.
IDS_IN_PATHS: dict[str, type[InProject]] = {
    "/rubrics/": Rubric,
    "/trials/": Rubric,
    "/runs/trend/": Rubric,
    "/runs/drafts/": Rubric,
    "/snapshots/": Snapshot,
    "/rubrics/snapshots/": Snapshot,
    "/datasets/": Dataset,
    "/trials/cases/": Dataset,
    "/datasets/uploads/": Upload,
    "/targets/": StoredTarget,
    "/runs/": Run,
    "/review/": Run,
    "/suggestions/": Suggestion,
    "/suggestions/drafts/": Rubric,
}
IDS_IN_QUERIES: dict[str, type[InProject]] = {"run": Run, "rubric": Rubric, "dataset": Dataset}
FIRST_ID = re.compile("(.*?/)([0-9]{1,18})/")
# The switcher stays on one of these pages, and leads to the runs from any other.
LISTS = re.compile("/[a-z]+/|/accounts/people/")
# These hold no project's data, so they serve whoever has a role anywhere.
SHARED_CALLS = re.compile("/(|docs/|schema/|projects/.*|judges/(?![0-9]+/report/).*)")


class ProjectOfRequest:
    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> Any:
        with in_project(NO_PROJECT):
            response = self.get_response(request)
            if response.streaming:
                response.streaming_content = _made_in(chosen_project(), response.streaming_content)
        _remember(request, response)
        return response

    def process_view(self, request: Any, view: Any, *_arguments: Any) -> HttpResponse | None:
        """An API call has its turn once its token is known. See `enter_for_api`."""
        if hasattr(view, "cls") or not request.user.is_authenticated:
            return None
        allowed, named = projects_of(request.user), _take_name(request)
        request.has_no_role = not allowed
        if named and named not in allowed:
            return problem(request, 404, _("Not found"), _no_such_project(named))
        if not allowed:
            is_open = not getattr(view, "login_required", True)
            if is_open or request.path.startswith("/accounts/"):
                return None
            return problem(request, 403, _("No access"), _no_role())
        # A page's own requests name its project, since another tab may have changed the cookie.
        last = map(unquote, (request.headers.get(HEADER, ""), request.COOKIES.get(COOKIE, "")))
        wishes = (_project_of_id(request, allowed), named, *last, DEFAULT, *allowed)
        request.project = next(name for name in wishes if name in allowed)
        if allowed != [DEFAULT]:  # Otherwise the pages show no trace of projects.
            request.projects = allowed
            request.project_query = f"?project={quote(request.project)}"
            request.list_path = request.path if LISTS.fullmatch(request.path) else "/runs/"
        switch_project(request.project)
        return None


def enter_for_api(request: "Request") -> None:
    """A call that names no project is never given another than its id's, or the default one."""
    from rest_framework.exceptions import NotFound, ParseError, PermissionDenied

    user: Any = request.user
    allowed, named = projects_of(user), _take_name(request._request)
    if request.method == "POST" and (in_body := _name_in_body(request)):
        if named and named != in_body:
            raise ParseError(_("The address and the body name different projects."))
        named = in_body
    if named and named not in allowed:
        raise NotFound(_no_such_project(named))
    if not allowed:
        raise PermissionDenied(_no_role())
    project = named or _project_of_id(request._request, allowed) or DEFAULT
    if project not in allowed:
        path = request.path.removeprefix(API)
        if not SHARED_CALLS.fullmatch(path) and not _id_in_path(path):
            message = _("Name one of your projects with --project or ?project=: %(names)s.")
            raise PermissionDenied(message % {"names": ", ".join(allowed)})
        project = allowed[0]
    switch_project(project)


def _take_name(request: Any) -> str:
    """Views do not see it, lest one take it for a filter."""
    if "project" not in request.GET:
        return ""
    request.GET = request.GET.copy()
    return normal_name(request.GET.pop("project")[-1])


def _name_in_body(request: "Request") -> str:
    """Only calls without an id need one, and the others may be refused before a body is read."""
    if FIRST_ID.match(request.path.removeprefix(API)) or not isinstance(request.data, Mapping):
        return ""
    given = request.data.get("project")
    if "project" in request.data:  # A serializer would refuse it as an unknown field.
        rest: Any = copy(request.data)
        del rest["project"]
        request._full_data = rest  # type: ignore[attr-defined]
    return normal_name(str(given or ""))


def _remember(request: Any, response: HttpResponse) -> None:
    if getattr(request, "projects", None) and not request.htmx:
        secure = settings.SESSION_COOKIE_SECURE
        name = quote(request.project)
        response.set_cookie(COOKIE, name, COOKIE_SECONDS, secure=secure, samesite="Lax")


def _project_of_id(request: HttpRequest, allowed: list[str]) -> str | None:
    """The id of another project's row leads nowhere, just as one that does not exist."""
    found = _id_in_path(request.path.removeprefix(API)) or _id_in_query(request)
    if not found:
        return None
    if allowed == [DEFAULT]:
        return DEFAULT
    model, pk = found
    with every_project():
        rows = model.objects.filter(pk=pk, project__in=allowed)
        return rows.values_list("project", flat=True).first()


def _id_in_path(path: str) -> tuple[type[InProject], str] | None:
    found = FIRST_ID.match(path)
    return (IDS_IN_PATHS[found[1]], found[2]) if found and found[1] in IDS_IN_PATHS else None


def _id_in_query(request: HttpRequest) -> tuple[type[InProject], str] | None:
    models = IDS_IN_QUERIES
    if request.path.endswith("/diff/"):
        models = {"rubric": Rubric, "b": Snapshot}
    elif request.path.startswith("/runs/compare/"):
        models = {"run": Run, "b": Run}
    elif request.path.startswith(API):  # There, a rubric or a dataset may be given by name.
        models = {"run": Run}
    for key, model in models.items():
        if re.fullmatch("[0-9]{1,18}", value := request.GET.get(key, "")):
            return model, value
    return None


def _made_in(project: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A download is read from the database after its view has returned."""
    while True:
        with in_project(project):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


def _no_such_project(name: str) -> str:
    message = _("You have no project named “%(name)s”.") % {"name": name}
    advice = _("An administrator adds one, and gives roles in it, at %(address)s.")
    return f"{message} {advice % {'address': reverse('projects')}}"


def _no_role() -> str:
    return _("You have no role yet. Ask an administrator for one.")
