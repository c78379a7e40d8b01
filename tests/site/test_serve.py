import os
import signal
import socket
import subprocess

import httpx2

from oracle_site.cli.serve import listen
from tests.support.programs import HUNG_SECONDS, find_program, free_port, wait_for


def living():
    """Each process's id, with its parent's id and its command line."""
    listing = [find_program("ps"), "-Aww", "-o", "pid=,ppid=,stat=,args="]
    rows = [
        line.split(None, 3) for line in subprocess.check_output(listing, text=True).splitlines()
    ]
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if "Z" not in row[2]}


def children(parent, named=""):
    return [pid for pid, (of, line) in living().items() if of == parent and named in line]


def family(parent):
    return [pid for child in children(parent) for pid in (child, *family(child))]


def test_a_child_that_dies_is_replaced_and_ctrl_c_stops_them_all(start_site):
    site = start_site(administrator=False)
    assert "Create the first administrator" in site.api.get(site.setup_link).text
    killed = children(site.process.pid)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: len(set(children(site.process.pid)) - set(killed)) == 2)
    assert site.api.get(f"{site.url}/static/css/app.css").is_success
    everyone = family(site.process.pid)
    site.process.send_signal(signal.SIGINT)
    assert site.process.wait(HUNG_SECONDS) == 0
    assert living().keys().isdisjoint(everyone)


def test_a_killed_server_leaves_no_orphan(start_site):
    site = start_site(administrator=False)
    everyone = family(site.process.pid)
    assert len(everyone) == 3
    site.process.kill()
    wait_for(lambda: living().keys().isdisjoint(everyone))


def test_behind_https_and_without_a_worker(cli):
    port = free_port()
    https = {"RUBRIC_ORACLE_URL": "https://oracle.example.com"}
    server = cli.start("serve", "--port", port, "--no-worker", "--processes", 1, env=https)
    assert "https://oracle.example.com/" in server.stdout.readline()
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as proxy:
        assert proxy.get("/health/").is_success
        proxy.headers["Host"] = "oracle.example.com"
        assert proxy.get("/runs/").headers["Location"] == "https://oracle.example.com/runs/"
        page = proxy.get("/accounts/login/", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in page.headers["Set-Cookie"]
    assert "Strict-Transport-Security" in page.headers
    assert children(server.pid, "worker") == []
    server.terminate()
    assert server.wait(HUNG_SECONDS) == 0


def test_a_response_is_sent_without_waiting_for_an_acknowledgement():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _address = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_busy_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "already in use" in done.stderr) == (2, True)


def test_serving_beyond_loopback_needs_a_named_host(cli):
    done = cli("serve", "--host", "0.0.0.0", "--port", "0")
    assert (done.returncode, "RUBRIC_ORACLE_URL" in done.stderr) == (2, True)
