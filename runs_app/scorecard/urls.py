from django.urls import path
from django.views.generic import RedirectView

from . import case_page, controls, launch_page, reply_pages, run_page

CASE = "<int:pk>/cases/<int:position>/"

urlpatterns = [
    path("new/", launch_page.launch_page, name="launch"),
    path("<int:pk>/", run_page.scorecard, name="run"),
    path("<int:pk>/cancel/", controls.cancel, name="run-cancel"),
    path("<int:pk>/resume/", controls.resume, name="run-resume"),
    path("<int:pk>/canaries/<int:number>/", reply_pages.canary, name="run-canary"),
    path(
        "<int:pk>/cases/",
        RedirectView.as_view(pattern_name="run", query_string=True),
        name="run-cases",
    ),
    path(CASE, case_page.case, name="run-case"),
    path(f"{CASE}next/", case_page.step, {"forward": True}, name="run-case-next"),
    path(f"{CASE}previous/", case_page.step, {"forward": False}, name="run-case-previous"),
    path(f"{CASE}votes/<slug:metric>/<int:number>/", reply_pages.vote, name="run-vote"),
]
