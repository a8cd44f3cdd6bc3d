#!/usr/bin/python3
"""Stands in for snap, and for the microk8s command of the one snap that it can install."""
import hashlib
import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path

from stand_in import become_kubelet, require, save

DATA = Path("/var/snap/microk8s/current")
STATE = Path("/var/lib/snapd")
DAEMONS = {"kubelite": "/usr/bin/snap kubelite", "containerd": "/bin/sleep infinity", "cluster-agent": "/bin/sleep infinity"}


def systemctl(*args):
    return subprocess.check_output(["systemctl", *args], text=True).strip()


def store_of(assertion):
    return dict(line.split(": ") for line in assertion.splitlines())


def install(flags):
    channel = re.fullmatch(r"--channel=(1\.\d+)(-strict)?/stable", flags[-1])
    require(channel, "error: requested a non-existing branch or channel")
    require(channel[2] or flags[:-1] == ["--classic"], 'error: This revision of snap "microk8s" was published using classic confinement')
    require(Path("/snap").exists(), "error: classic confinement requires snaps under /snap")
    # It is snapd that downloads, with the environment that it was started in.
    environ = Path(f"/proc/{systemctl('show', '-P', 'MainPID', 'snapd')}/environ").read_text()
    proxies = dict(re.findall(r"(?:^|\0)(https?)_proxy=([^\0]*)", environ))
    require((STATE / "store").exists(), "error: unable to contact snap store")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
    version = opener.open(f"{(STATE / 'store').read_text()}/microk8s/{channel[1]}").read()
    save(DATA / "args/cluster-agent", "--bind 0.0.0.0:25000\n--timeout 240\n")
    for name, command in DAEMONS.items():
        save(f"/etc/systemd/system/snap.microk8s.daemon-{name}.service", f"[Service]\nExecStart={command}\n", 0o644)
    systemctl("daemon-reload")
    systemctl("start", *(f"snap.microk8s.daemon-{name}" for name in DAEMONS))
    save(STATE / "version", version)


def join(connection):
    parts = re.fullmatch(r"(\d+\.\d+\.\d+\.\d+):(\d+)/(\w{32,})/([0-9a-f]{12,64})", connection)
    require(parts, "Invalid connection: Expected format: <master_IP>:<master_PORT>/<token>[/<fingerprint>]")
    # The fingerprint is all that MicroK8s has to go by.
    agent = http.client.HTTPSConnection(parts[1], int(parts[2]), context=ssl._create_unverified_context())
    agent.connect()
    fingerprint = hashlib.sha256(agent.sock.getpeercert(True)).hexdigest()
    require(fingerprint.startswith(parts[4]), "Joining cluster failed. Could not verify the identity of the node.")
    port = re.search(r"--bind \S+:(\d+)", (DATA / "args/cluster-agent").read_text())[1]
    print(f"Contacting cluster at {parts[1]}", flush=True)
    agent.request("POST", "/", json.dumps({"token": parts[3], "hostname": socket.gethostname().lower(), "port": port}))
    answer = json.load(agent.getresponse())
    require("error" not in answer, f"Connection failed. {answer.get('error')}.")
    save(DATA / "credentials/kubelet.config", answer["kubeconfig"])
    save(DATA / "certs/ca.remote.crt", answer["ca"])
    save(DATA / "args/kubelet", f'--kubeconfig={DATA}/credentials/kubelet.config\n--node-labels="microk8s.io/cluster=true"')
    save(DATA / "var/lock/clustered.lock", "")
    systemctl("restart", "snap.microk8s.daemon-kubelite")


def kubelite():
    if not (DATA / "var/lock/clustered.lock").exists():
        os.execvp("sleep", ["sleep", "infinity"])
    lines = (DATA / "args/kubelet").read_text().replace('"', "").splitlines()
    become_kubelet([word for line in lines if not line.startswith("#") for word in line.split()])


match sys.argv[1:]:
    case ["list", "microk8s"]:
        require((STATE / "version").exists(), "error: no matching snaps installed")
        print(f"Name      Version  Rev\nmicrok8s  {(STATE / 'version').read_text()}  1")
    case ["wait", "system", "seed.loaded"]:
        systemctl("is-active", "snapd")
    case ["ack", file]:
        require(Path(file).read_text().startswith("type: store\n"), "error: cannot assert")
        save(STATE / "assertion", Path(file).read_text())
    case ["set", "core", setting] if setting.startswith("proxy.store="):
        store = store_of((STATE / "assertion").read_text()) if (STATE / "assertion").exists() else {}
        require(setting == f"proxy.store={store.get('store')}", "error: cannot set proxy.store without a matching store assertion")
        save(STATE / "store", store["url"])
    case ["install", "microk8s", *flags]:
        install(flags)
    case ["restart", service] if service.startswith("microk8s.daemon-"):
        systemctl("restart", f"snap.{service}")
    case ["run", "microk8s", "kubectl", "get", "--raw", "/readyz"]:
        systemctl("is-active", "snap.microk8s.daemon-kubelite")
    case ["run", "microk8s", "join", connection, "--worker"]:
        join(connection)
    case ["kubelite"]:
        kubelite()
    case other:
        sys.exit(f"error: unknown command {other[:3]}")
