from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

api = [
    path("", include("rubrics_app.api")),
    path("", include("rubrics_app.judges.api")),
    path("", include("runs_app.datasets.api")),
    path("", include("runs_app.api")),
]

urlpatterns = [
    path("", RedirectView.as_view(url="/runs/"), name="home"),
    path("rubrics/", include("rubrics_app.urls")),
    path("judges/", include("rubrics_app.judges.urls")),
    path("datasets/", include("runs_app.datasets.urls")),
    path("runs/", include("runs_app.urls")),
    path("review/", include("runs_app.reviews.urls")),
    path("trials/", include("runs_app.trials.urls")),
    path("accounts/", include("oracle_site.accounts.urls")),
    path("language/", login_not_required(set_language), name="set_language"),
    path("api/v1/", include(api)),
]
