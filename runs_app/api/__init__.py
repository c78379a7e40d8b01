from django.urls import include, path

urlpatterns = [
    path("", include(f"runs_app.{module}"))
    for module in ("reviews.api", "comparison.api", "trust.api", "trials.api", "api.urls")
]
