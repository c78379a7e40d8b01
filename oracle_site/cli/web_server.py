"""The web process that `serve` starts: gunicorn, on a socket that is already listening."""

import gc
import logging
import sys
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.module_loading import import_string
from gunicorn.app.base import BaseApplication

from .supervisor import stop_with_supervisor


class WebServer(BaseApplication):
    def __init__(self, descriptor: str, processes: str) -> None:
        self.options = {
            "bind": f"fd://{descriptor}",
            "workers": int(processes),
            "worker_class": "gthread",
            "threads": 8,
            "preload_app": True,
            "timeout": 120,
            "graceful_timeout": 3,
            "limit_request_line": 8190,
            "control_socket_disable": True,
            "loglevel": "warning",
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from oracle_site.wsgi import application

        # Gunicorn's own handler would print addresses and exceptions in full.
        logging.getLogger("gunicorn.error").handlers = logging.getLogger().handlers
        # Every view and the broker's driver are imported now, so that no request waits for them.
        reverse("home")
        import_string(settings.CELERY_APP).connection_for_write().get_transport_cls()
        gc.freeze()  # A full collection would otherwise hold a request up to walk all of that.
        return application


if __name__ == "__main__":
    stop_with_supervisor()
    WebServer(*sys.argv[1:]).run()
