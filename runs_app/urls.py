from django.urls import include, path

urlpatterns = [
    path("", include(f"runs_app.{area}.urls"))
    for area in ("history", "scorecard", "comparison", "reports", "trust")
]
