import os
import socket

import click

from rubrics_app.engine.errors import InputError

from .startup import open_database, refuse_windows

LOOPBACK = ("127.0.0.1", "localhost", "::1")


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="Port to listen on; 0 picks a free one.",
)
@click.option("--demo", is_flag=True, help="Load example rubrics, cases and runs. Needs no key.")
@click.option("--worker/--no-worker", default=True, help="Also start a worker (the default).")
@click.option(
    "--processes", default=2, show_default=True, type=click.IntRange(1, 64), help="Web processes."
)
def command(host: str, port: int, demo: bool, worker: bool, processes: int) -> None:
    """Start the dashboard and a worker."""
    from django.conf import settings
    from django.db import connection

    from .supervisor import Child, supervise

    refuse_windows("serve")
    open_database()
    str(settings.SECRET_KEY)  # Made now, so that a folder which cannot keep it stops the start.
    if settings.OIDC:
        from oracle_site.accounts.provider import configured_provider

        configured_provider()
    else:
        from oracle_site.accounts.identities import end_roles_from_groups
        from oracle_site.accounts.models import Identity

        end_roles_from_groups(Identity.objects.all())  # No provider speaks for them any more.
    listener = listen(host, port)
    if demo:
        from oracle_site.demo import load_demo

        load_demo()
    announce(host, listener.getsockname()[1])
    connection.close()
    web = ["oracle_site.cli.web_server", str(listener.fileno()), str(processes)]
    children = [Child("web server", web, pass_fds=(listener.fileno(),))]
    if worker:
        children.append(Child("worker", ["oracle_site.cli", "worker", "--supervised"]))
    supervise(children)


def listen(host: str, port: int) -> socket.socket:
    from django.conf import settings

    if host not in LOOPBACK and not settings.NAMED_HOSTS:
        raise InputError(
            f"To serve on {host}, name the address that people will type, for example "
            f"RUBRIC_ORACLE_URL=http://oracle.example.com:{port}"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host."
        ) from error
    # Gunicorn sets this only on sockets that it opens. Without it, a response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def announce(host: str, port: int) -> None:
    from django.conf import settings

    from oracle_site.accounts.credentials import issue_setup_link
    from oracle_site.schema import database_name

    name = {"::1": "[::1]"}.get(host, host) if host in LOOPBACK else settings.NAMED_HOSTS[0]
    url = settings.PUBLIC_URL or f"http://{name}:{port}"
    lines = [f"Rubric Oracle is at {url}/ (Ctrl-C stops it)", f"Database: {database_name()}"]
    if path := issue_setup_link():
        lines.append(f"\nOpen this one-time link to create the first administrator:\n  {url}{path}")
    click.echo("\n".join(lines))
