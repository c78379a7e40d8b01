"""Adding projects and removing empty ones, on the administrators' page and in the API."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Count, Q, prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST
from rest_framework import mixins, serializers
from rest_framework.pagination import CursorPagination
from rest_framework.viewsets import GenericViewSet

from rubrics_app.api_input import BodySerializer
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.projects import DEFAULT, Project, in_project
from runs_app.datasets.models import DatasetName
from runs_app.models import Deletion, Webhook, WebhookChange

from .access import create_project
from .models import AccountChange, Link, record_change
from .pages import logged_in
from .people import administrators_only, reporting
from .roles import projects_of, role_of


def add_project(name: str, author: User) -> Project:
    project, is_new = create_project(name, author)
    if not is_new:
        raise InputError(_("Another project has this name."))
    return project


def delete_project(project: Project, author: User) -> None:
    name = project.name
    if name == DEFAULT:
        raise InputError(_("The default project cannot be deleted."))
    try:
        with transaction.atomic():
            project.memberships.all().delete()
            with in_project(name):  # What deleted datasets and runs leave behind.
                DatasetName.objects.all().delete()
                Deletion.objects.all().delete()
            Link.objects.filter(project=name).delete()
            for webhook in Webhook.objects.filter(project=project):
                webhook.record(WebhookChange.Action.DELETED, author)
            project.delete()
            record_change(AccountChange.Action.DELETED_PROJECT, name, author)
    except IntegrityError:
        raise Conflict(_("Only a project that holds nothing can be deleted.")) from None


class ProjectForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        help_text=gettext_lazy("Pipelines will use it, so it cannot be changed later."),
    )


@administrators_only
def projects(request: HttpRequest) -> HttpResponse:
    form = ProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            project = add_project(form.cleaned_data["name"], logged_in(request))
        except InputError as error:
            form.add_error("name", str(error))
        else:
            return redirect(reverse("people", query={"project": project.name}))
    members = Count("memberships", filter=Q(memberships__user__is_active=True))
    listed = Project.objects.annotate(members=members).order_by("name")
    return render(request, "accounts/projects.html", {"form": form, "listed": listed})


@administrators_only
@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    project = get_object_or_404(Project, name=name)
    with reporting(request, _("The project “%(name)s” is deleted.") % {"name": name}):
        delete_project(project, logged_in(request))
    return redirect("projects")


class ProjectSerializer(BodySerializer):
    name = serializers.CharField(
        help_text="Up to 50 letters, digits, dots, hyphens and underscores. It is stored in "
        "lower case, and cannot be changed."
    )
    role = serializers.SerializerMethodField(help_text="Yours.")

    def get_role(self, project: Project) -> str:
        return role_of(self.context["request"].user, project.name) or ""

    def create(self, validated_data: dict[str, Any]) -> Project:
        return add_project(validated_data["name"], self.context["request"].user)


class ByName(CursorPagination):
    ordering = "name"
    page_size = 1000


class ProjectViewSet(
    mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, GenericViewSet
):
    """The projects in which you have a role. Administrators add them, and delete empty ones."""

    queryset = Project.objects.none()
    serializer_class = ProjectSerializer
    pagination_class = ByName
    lookup_field = "name"
    lookup_value_regex = "[^/]+"
    write_permission = "auth.change_user"

    def get_queryset(self) -> Any:
        user: Any = self.request.user
        prefetch_related_objects([user], "groups", "memberships")
        return Project.objects.filter(name__in=projects_of(user))

    def perform_destroy(self, instance: Project) -> None:
        user: Any = self.request.user
        delete_project(instance, user)
