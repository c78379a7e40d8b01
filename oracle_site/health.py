import shutil

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

LEAST_FREE_BYTES = 16 * 2**20


@login_not_required
@require_safe
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """The broker is left out: workers find their work without it."""
    checks = {
        "database": database_answers(),
        "disk": shutil.disk_usage(settings.HOME).free >= LEAST_FREE_BYTES,
    }
    healthy = all(checks.values())
    words = {name: "ok" if ok else "failing" for name, ok in {"status": healthy, **checks}.items()}
    return JsonResponse(words, status=200 if healthy else 503)


def database_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except Error:
        return False
    return True
