from django.urls import include, path, register_converter
from django.urls.converters import StringConverter
from django.views.generic import RedirectView

from ..reports.formats import FORMATS
from . import (
    case,
    comparison,
    datasets,
    draft_tests,
    editing_cases,
    gate_advice,
    improving,
    labelling,
    launch,
    proposals,
    review,
    review_bulk,
    run_actions,
    runs,
    suggestions,
    themes,
    trials,
    trust,
    uploads,
    variants,
)
from .scorecard.views import scorecard

CASE = "<int:pk>/cases/<int:position>/"
RESULT = "<int:pk>/cases/<int:position>/<slug:metric>/"


class FormatConverter(StringConverter):
    regex = "|".join(FORMATS)


register_converter(FormatConverter, "report_format")

dataset_patterns = [
    path("", datasets.datasets, name="datasets"),
    path("new/", uploads.upload, name="dataset-upload"),
    path("uploads/<int:pk>/", uploads.preview, name="dataset-preview"),
    path("uploads/<int:pk>/cancel/", uploads.cancel, name="dataset-cancel"),
    path("<int:pk>/", datasets.dataset, name="dataset"),
    path("<int:pk>/cases/<int:position>/", datasets.case, name="dataset-case"),
    path("<int:pk>/cases.<slug:file_format>", datasets.download, name="dataset-download"),
    path("<int:pk>/delete/", datasets.delete, name="dataset-delete"),
    path("<int:pk>/label/", labelling.label, name="dataset-label"),
    path("<int:pk>/themes/", themes.theme_list, name="dataset-themes"),
    path("<int:pk>/themes/<int:number>/", themes.theme_page, name="dataset-theme"),
    path("<int:pk>/themes/suggest/", themes.suggest, name="dataset-suggest-themes"),
    path("<int:pk>/cases/new/", editing_cases.add_case, name="dataset-add-case"),
    path("<int:pk>/cases/edit/", editing_cases.edit_case, name="dataset-edit-case"),
    path("<int:pk>/cases/change/", editing_cases.change_cases, name="dataset-change-cases"),
    path("<int:pk>/edits/", editing_cases.edits, name="dataset-edits"),
    path("<int:pk>/edits/undo/", editing_cases.undo_edit, name="dataset-undo"),
    path("<int:pk>/save/", editing_cases.save, name="dataset-save"),
    path("<int:pk>/diff/", editing_cases.diff, name="dataset-diff"),
]
run_patterns = [
    path("", runs.run_list, name="runs"),
    path("trend/<int:pk>/", runs.rubric_runs, name="rubric-runs"),
    path("<int:pk>/again/", run_actions.again, name="run-again"),
    path("<int:pk>/delete/", run_actions.delete, name="run-delete"),
    path("<int:pk>/pin/", run_actions.set_pin, name="run-pin"),
    path("<int:pk>/accept/", run_actions.set_accepted, name="run-accept"),
    path("new/", launch.launch_page, name="launch"),
    path("<int:pk>/", scorecard, name="run"),
    path("<int:pk>/cancel/", run_actions.cancel, name="run-cancel"),
    path("<int:pk>/resume/", run_actions.resume, name="run-resume"),
    path("<int:pk>/collect/", editing_cases.add_from_run, name="run-collect"),
    path("<int:pk>/canaries/<int:number>/", case.canary, name="run-canary"),
    path(
        "<int:pk>/cases/",
        RedirectView.as_view(pattern_name="run", query_string=True),
        name="run-cases",
    ),
    path(CASE, case.case, name="run-case"),
    path(f"{CASE}next/", case.step, {"forward": True}, name="run-case-next"),
    path(f"{CASE}previous/", case.step, {"forward": False}, name="run-case-previous"),
    path(f"{CASE}votes/<slug:metric>/<int:number>/", case.vote, name="run-vote"),
    path("<int:pk>/report/<report_format:format>/", run_actions.download, name="run-report"),
    path("compare/", comparison.comparison_page, name="compare"),
    path("compare/case/", comparison.case_page, name="compare-case"),
    path(
        "<int:pk>/against/<int:baseline>.<slug:format>", comparison.download, name="compare-report"
    ),
    path("variants/", variants.matrix, name="variants"),
    path("variants/cases/<int:position>/", variants.case_page, name="variants-case"),
    path("variants/report.<slug:format>", variants.download, name="variants-report"),
    path("<int:pk>/trust/", trust.trust, name="run-trust"),
    path("<int:pk>/trust/cases/", trust.cell, name="run-trust-cases"),
    path("<int:pk>/disagreements/<slug:metric>/", improving.disagreement, name="run-disagreements"),
    path("<int:pk>/improve/<slug:metric>/", improving.improve, name="run-improve"),
    path("report-cards/<int:pk>/", trust.report, name="judge-report"),
    path("drafts/<int:pk>/", draft_tests.panel, name="draft-labels"),
    path("drafts/<int:pk>/stop/", draft_tests.stop, name="draft-labels-stop"),
    path("drafts/<int:pk>/gate/", gate_advice.panel, name="gate-advice"),
]
review_patterns = [
    path("", review.review, name="review"),
    path("<int:pk>/", review.decide_and_go_on, name="review-decide"),
    path("<int:pk>/bulk/", review_bulk.confirm_in_bulk, name="review-bulk"),
    path(RESULT, review.decide_on_result, name="review-result"),
    path(f"{RESULT}watch/", review.watch_result, name="review-watch"),
    path(f"{RESULT}keep/", review.keep_result, name="review-keep"),
]
trial_patterns = [
    path("<int:pk>/", trials.panel, name="trial"),
    path("<int:pk>/case/", trials.try_case, name="trial-case"),
    path("<int:pk>/samples/", trials.run_samples, name="trial-samples"),
    path("cases/", trials.find_cases, name="trial-cases"),
    path("cases/<int:dataset>/<int:position>/", trials.fill_in, name="trial-fields"),
]
suggestion_patterns = [
    path("drafts/<int:pk>/policy/", proposals.from_policy, name="draft-policy"),
    path("drafts/<int:pk>/fix/", proposals.fix_rule, name="draft-fix"),
    path("drafts/<int:pk>/accept/", proposals.accept, name="draft-accept"),
    path("<int:pk>/", suggestions.state, name="suggestion"),
    path("<int:pk>/cancel/", suggestions.cancel, name="suggestion-cancel"),
]

urlpatterns = [
    path("suggestions/", include(suggestion_patterns)),
    path("datasets/", include(dataset_patterns)),
    path("runs/", include(run_patterns)),
    path("review/", include(review_patterns)),
    path("trials/", include(trial_patterns)),
]
