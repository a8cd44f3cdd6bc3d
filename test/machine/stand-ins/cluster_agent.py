#!/usr/bin/python3
"""Stands in for the MicroK8s cluster agent. It judges tokens by the real agent's rules."""
import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

DATA = Path("/var/snap/microk8s/current")
PORT = sys.argv[1]
# Refusals to give, one for each of the first joins that have a valid token.
refusals = json.loads(Path("/var/lib/lab/refusals.json").read_text())


def is_valid(token):
    for file in (DATA / "credentials").glob("*cluster-tokens.txt"):
        for line in file.read_text().split("\n"):
            known, _, expiry = line.strip().partition("|")
            if known == token:
                return not expiry or time.time() < int(expiry)
    return False


def answer(request):
    if not is_valid(request["token"]):
        return {"error": "invalid token"}
    if request["port"] != PORT:
        return {"error": f"the port of the cluster agent port has to be set to {PORT}"}
    if refusals:
        return {"error": refusals.pop(0)}
    kubeconfig = Path(f"/var/lib/lab/{request['hostname']}.kubeconfig").read_text()
    return {"kubeconfig": kubeconfig, "ca": Path("/etc/kubernetes/pki/ca.crt").read_text()}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.dumps(answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(DATA / "certs/server.crt", DATA / "certs/server.key")
server = HTTPServer(("", int(PORT)), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
