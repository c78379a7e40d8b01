from rest_framework.routers import SimpleRouter

from .runs import RunViewSet

router = SimpleRouter(use_regex_path=False)
router.register("runs", RunViewSet, basename="api-run")
urlpatterns = router.urls
