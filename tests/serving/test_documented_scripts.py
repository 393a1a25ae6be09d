"""The mail and webhook scripts of docs/monitor.md, against servers on the loopback address."""

import http.server
import json
import os
import re
import socketserver
import subprocess
import sys
import threading

from helpers import ROOT

from rul_jax.serving.fleet_table import FleetRow

ROW = FleetRow("pump 5", "replace", reason="it has risen severely").plain()


class Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                self.server.got = b"".join(iter(self.rfile.readline, b".\r\n"))
            self.wfile.write(b"221 bye\r\n" if line.lower().startswith(b"quit") else b"250 ok\r\n")


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(int(self.path[1:]))
        self.end_headers()


def run(name, handler, *words):
    """Return the script's exit status, and what the server got."""
    text = (ROOT / "docs/monitor.md").read_text("utf-8")
    script = re.search(rf"```python\n(# {name}\n.*?)```", text, re.DOTALL)[1]
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.timeout = 20
        (thread := threading.Thread(target=server.handle_request)).start()
        words = [word.format(f"127.0.0.1:{server.server_address[1]}") for word in words]
        done = subprocess.run(
            [sys.executable, "-c", script, *words],
            input=json.dumps(ROW).encode(),
            env=os.environ | {"no_proxy": "127.0.0.1"},
        )
        thread.join()
    return done.returncode, server.got


def test_the_mail_names_the_unit_and_its_state():
    status, mail = run("mail.py", Mail, "{}", "monitor@example.invalid", "shift@example.invalid")
    assert status == 0
    assert b"Subject: pump 5: replace\r\n" in mail
    assert b"reason: it has risen severely" in mail


def test_the_webhook_posts_the_change_and_fails_if_it_is_refused():
    status, body = run("webhook.py", Webhook, "http://{}/200")
    assert (status, json.loads(body)) == (0, {"text": "pump 5: replace. it has risen severely"})
    assert run("webhook.py", Webhook, "http://{}/503")[0] == 1
