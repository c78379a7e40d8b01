"""A real `rubric-oracle serve`, with an administrator who is logged in."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2

from .harness import COMMAND, environment, free_port, running

if TYPE_CHECKING:
    from playwright.sync_api import Page

LOG_IN = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.get_or_create(username="admin", is_superuser=True)[0])
print(client.session.session_key)
"""
CSRF_TOKEN = "0" * 32
# The port opens before the web server and the worker have loaded.
START_UP_SECONDS = 3


@dataclass(frozen=True)
class Site:
    url: str
    session: str

    def client(self) -> httpx2.Client:
        cookies = {"sessionid": self.session, "csrftoken": CSRF_TOKEN}
        headers = {"X-CSRFToken": CSRF_TOKEN, "Accept-Encoding": "identity"}
        return httpx2.Client(base_url=self.url, cookies=cookies, headers=headers, timeout=120)

    @contextmanager
    def page(self, height: int = 1000) -> Iterator["Page"]:
        """In a new Chromium, with nothing cached."""
        from playwright.sync_api import sync_playwright

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            viewport = {"width": 1600, "height": height}
            context = browser.new_context(base_url=self.url, viewport=viewport)
            context.add_cookies([{"name": "sessionid", "value": self.session, "url": self.url}])
            yield context.new_page()


@contextmanager
def serving(home: Path, *options: str) -> Iterator[Site]:
    env, port = environment(home), free_port()
    log_in = [*COMMAND, "manage", "shell", "--verbosity", "0", "--command", LOG_IN]
    session = subprocess.check_output(log_in, env=env, text=True).strip()
    with running([*COMMAND, "serve", "--port", str(port), *options], port, env):
        time.sleep(START_UP_SECONDS)
        yield Site(f"http://127.0.0.1:{port}", session)


def report_time(name: str, request: Callable[[], httpx2.Response], rounds: int = 7) -> None:
    times = []
    for _round in range(rounds):
        began = time.perf_counter()
        size = request().raise_for_status().num_bytes_downloaded
        times.append((time.perf_counter() - began) * 1000)
    median = statistics.median(times)
    print(f"{median:5.0f} ms, slowest {max(times):4.0f}, {size / 1024:4.0f} KB  {name}", flush=True)
