from django.urls import path

from .views import bulk, queue, results

RESULT = "<int:pk>/cases/<int:position>/<slug:metric>/"

urlpatterns = [
    path("", queue.review, name="review"),
    path("<int:pk>/", queue.decide_and_go_on, name="review-decide"),
    path("<int:pk>/bulk/", bulk.confirm_in_bulk, name="review-bulk"),
    path(RESULT, results.decide_on_result, name="review-result"),
    path(f"{RESULT}watch/", results.watch_result, name="review-watch"),
    path(f"{RESULT}keep/", results.keep_result, name="review-keep"),
]
