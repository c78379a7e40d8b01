from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from .activity import activity
from .demo.pages import first_judged_run
from .health import health

urlpatterns = [
    path("", RedirectView.as_view(url="/runs/"), name="home"),
    path("rubrics/", include("rubrics_app.urls")),
    path("judges/", include("rubrics_app.judges.pages")),
    path("targets/", include("rubrics_app.targets.pages")),
    path("", include("runs_app.pages.urls")),
    path("webhooks/", include("oracle_site.webhooks.pages")),
    path("activity/", activity, name="activity"),
    path("demo/judge/", first_judged_run, name="demo-judge"),
    path("accounts/", include("oracle_site.accounts.urls")),
    path("language/", login_not_required(set_language), name="set_language"),
    path("api/v1/", include("oracle_site.api.urls")),
    path("health/", health, name="health"),
]

handler400 = "oracle_site.problems.bad_request"
handler403 = "oracle_site.problems.forbidden"
handler404 = "oracle_site.problems.not_found"
handler500 = "oracle_site.problems.server_error"
