from django.urls import path

from .views import draft, judge, run

urlpatterns = [
    path("<int:pk>/trust/", run.trust, name="run-trust"),
    path("<int:pk>/trust/cases/", run.cell, name="run-trust-cases"),
    path("report-cards/<int:pk>/", judge.report, name="judge-report"),
    path("drafts/<int:pk>/", draft.panel, name="draft-labels"),
    path("drafts/<int:pk>/stop/", draft.stop, name="draft-labels-stop"),
]
