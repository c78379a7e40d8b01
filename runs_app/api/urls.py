from django.urls import include, path
from rest_framework.routers import SimpleRouter

from . import (
    comparison,
    datasets,
    editing_cases,
    improving,
    labelling,
    proposals,
    reviews,
    runs,
    suggestions,
    trials,
    trust,
)

dataset_router = SimpleRouter()
dataset_router.register("datasets", datasets.DatasetViewSet, basename="api-dataset")

run_router = SimpleRouter(use_regex_path=False)
run_router.register("runs/<int:id>/reviews", reviews.ReviewViewSet, basename="api-review")
run_router.register("runs", runs.RunViewSet, basename="api-run")

label_patterns = [
    path("labels/", labelling.Labels.as_view(), name="api-dataset-labels"),
    path("labels/undo/", labelling.UndoLabel.as_view(), name="api-dataset-undo-label"),
    path("themes/", labelling.Themes.as_view(), name="api-dataset-themes"),
    path("themes/merge/", labelling.MergeThemes.as_view(), name="api-dataset-merge-themes"),
    path("themes/<int:number>/rule/", labelling.MakeRule.as_view(), name="api-dataset-make-rule"),
    path("themes/suggest/", labelling.SuggestThemes.as_view(), name="api-dataset-suggest-themes"),
    path("themes/accept/", labelling.AcceptTheme.as_view(), name="api-dataset-accept-theme"),
]
improving_patterns = [
    path(
        "disagreements/<slug:metric>/",
        improving.Disagreements.as_view(),
        name="api-run-disagreements",
    ),
    path("improve/<slug:metric>/", improving.Improve.as_view(), name="api-run-improve"),
    path(
        "improve/<slug:metric>/accept/",
        improving.AcceptProposal.as_view(),
        name="api-run-improve-accept",
    ),
]

urlpatterns = [
    path("datasets/<int:pk>/", include(label_patterns)),
    path("runs/<int:pk>/", include(improving_patterns)),
    path("runs/compare/", comparison.VariantsView.as_view(), name="api-run-variants"),
    path("runs/<int:pk>/compare/", comparison.ComparisonView.as_view(), name="api-run-compare"),
    path("runs/<int:pk>/trust/", trust.RunTrust.as_view(), name="api-run-trust"),
    path("runs/<int:pk>/trust/cases/", trust.TrustCases.as_view(), name="api-run-trust-cases"),
    path("judges/<int:pk>/report/", trust.JudgeReport.as_view(), name="api-judge-report"),
    path("rubrics/<int:pk>/draft/test/", trust.DraftTests.as_view(), name="api-draft-test"),
    path(
        "rubrics/<int:pk>/draft/gate-advice/",
        trust.GateAdviceView.as_view(),
        name="api-gate-advice",
    ),
    path("rubrics/<int:pk>/draft/try/", trials.CaseTrial.as_view(), name="api-trial-case"),
    path(
        "rubrics/<int:pk>/draft/try-samples/",
        trials.SampleTrial.as_view(),
        name="api-trial-samples",
    ),
    path("suggestions/<int:pk>/", suggestions.SuggestionView.as_view(), name="api-suggestion"),
    path(
        "suggestions/<int:pk>/cancel/", suggestions.Cancel.as_view(), name="api-suggestion-cancel"
    ),
    path("suggestions/policy/", proposals.FromPolicy.as_view(), name="api-policy"),
    path("rubrics/<int:pk>/draft/fix/", proposals.FixRule.as_view(), name="api-draft-fix"),
    path("rubrics/<int:pk>/draft/accept/", proposals.Accept.as_view(), name="api-draft-accept"),
    path("datasets/<int:pk>/edits/", editing_cases.Edits.as_view(), name="api-dataset-edits"),
    path("datasets/<int:pk>/save/", editing_cases.Save.as_view(), name="api-dataset-save"),
    path("datasets/<int:pk>/diff/", editing_cases.Diff.as_view(), name="api-dataset-diff"),
    path("runs/<int:pk>/collect/", editing_cases.AddToDataset.as_view(), name="api-run-collect"),
    *dataset_router.urls,
    *run_router.urls,
]
