from django.urls import path

from . import views

urlpatterns = [
    path("", views.judges, name="judges"),
    path("new/", views.edit, name="judge-new"),
    path("new/test/", views.test_draft, name="judge-draft-test"),
    path("new/models/", views.draft_models, name="judge-draft-models"),
    path("<int:pk>/", views.judge, name="judge"),
    path("<int:pk>/test/", views.test, name="judge-test"),
    path("<int:pk>/delete/", views.delete, name="judge-delete"),
    path("<int:pk>/edit/", views.edit, name="judge-edit"),
    path("<int:pk>/edit/test/", views.test_draft, name="judge-draft-test"),
    path("<int:pk>/edit/models/", views.draft_models, name="judge-draft-models"),
]
