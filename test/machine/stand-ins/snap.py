#!/usr/bin/python3
"""Stands in for snap, and for the microk8s command of the one snap that it can install."""
import base64
import hashlib
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path

from stand_in import become, first_contact, kubelet_command, require, save

DATA = Path("/var/snap/microk8s/current")
LOCKS = DATA / "var/lock"
STATE = Path("/var/lib/snapd")
DAEMONS = {"kubelite": "/usr/bin/snap kubelite", "containerd": "/bin/sleep infinity", "cluster-agent": "/bin/sleep infinity"}


def systemctl(*args):
    return subprocess.check_output(["systemctl", *args], text=True).strip()


def store_of(assertion):
    return dict(line.split(": ") for line in assertion.splitlines())


def ask_store(path):
    """It is snapd that downloads, with the environment and the CAs that it had when it started."""
    environ = Path(f"/proc/{systemctl('show', '-P', 'MainPID', 'snapd')}/environ").read_text()
    proxies = dict(re.findall(r"(?:^|\0)(https?)_proxy=([^\0]*)", environ))
    context = ssl.create_default_context(cafile="/run/snapd-cas.crt")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=context))
    require((STATE / "store").exists(), "error: unable to contact snap store")
    try:
        return opener.open((STATE / "store").read_text() + path).read()
    except OSError as error:
        sys.exit(f'error: cannot install "microk8s":\n       {error}')


def install(flags):
    channel = re.fullmatch(r"--channel=(1\.\d+(-strict)?/\w+)", flags[-1])
    require(channel, "error: requested a non-existing branch or channel")
    if not channel[2]:
        require(flags[:-1] == ["--classic"], 'error: This revision of snap "microk8s" was published using classic confinement')
        require(Path("/snap").exists(), "error: classic confinement requires snaps under /snap")
    version = ask_store(f"/microk8s/{channel[1]}")
    for file in "args/kubelet", "args/kube-apiserver", "certs/ca.crt", "certs/ca.key", "var/lock/ha-cluster", "var/kubernetes/backend/info.yaml":
        save(DATA / file, "")
    save(DATA / "args/cluster-agent", "--bind 0.0.0.0:25000\n--timeout 240\n")
    for name, command in DAEMONS.items():
        unit = f"[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart={command}\nRestart=on-failure\n"
        save(f"/etc/systemd/system/snap.microk8s.daemon-{name}.service", unit, 0o644)
    systemctl("daemon-reload")
    systemctl("start", *(f"snap.microk8s.daemon-{name}" for name in DAEMONS))
    save(STATE / "version", version)


def remove():
    systemctl("stop", *(f"snap.microk8s.daemon-{name}" for name in DAEMONS))
    shutil.rmtree(DATA.parent)
    (STATE / "version").unlink()


def sign_cert(address, request, ca):
    """Unlike the first call, this one honours the proxy variables."""
    context = ssl.create_default_context(cadata=ca)
    context.check_hostname = False
    url = f"https://{address}/cluster/api/v1.0/sign-cert"
    return json.load(urllib.request.urlopen(url, json.dumps(request).encode(), context=context))["kubeconfig"]


def become_member(answer):
    for name, field in ("ca.crt", "ca"), ("ca.key", "ca_key"):
        (DATA / "certs" / name).rename(DATA / "certs" / f"{name}.backup")
        save(DATA / "certs" / name, answer[field])
    save(DATA / "credentials/kubelet.config", answer["kubeconfig"])
    systemctl("restart", "snap.microk8s.daemon-kubelite")
    save(DATA / "args/kubelet", answer["kubelet_args"])
    (DATA / "var/kubernetes/backend").rename(DATA / "var/kubernetes/backend.backup")
    systemctl("restart", "snap.microk8s.daemon-kubelite")


def become_worker(answer, address, request):
    save(DATA / "certs/ca.remote.crt", answer["ca"])
    systemctl("restart", "snap.microk8s.daemon-kubelite")
    save(DATA / "args/kubelet", answer["kubelet_args"])
    kubeconfig = sign_cert(address, request, answer["ca"])
    save(DATA / "credentials/kubelet.config", kubeconfig)
    for name, field in ("kubelet.crt", "certificate"), ("kubelet.key", "key"):
        save(DATA / "certs" / name, base64.b64decode(re.search(rf"client-{field}-data: (\S+)", kubeconfig)[1]))
    save(LOCKS / "clustered.lock", "")
    systemctl("restart", "snap.microk8s.daemon-kubelite")


def leave():
    """It keeps the callback token, and a control-plane node also keeps the cluster's keys."""
    require((LOCKS / "no-cert-reissue").exists(), "This MicroK8s deployment is not acting as a node in a cluster.")
    for file in LOCKS / "no-cert-reissue", LOCKS / "clustered.lock", DATA / "certs/ca.remote.crt":
        file.unlink(missing_ok=True)
    shutil.rmtree(DATA / "var/kubernetes/backend.backup", ignore_errors=True)
    systemctl("restart", "snap.microk8s.daemon-kubelite")


def join(connection, worker):
    parts = re.fullmatch(r"(\d+\.\d+\.\d+\.\d+:\d+)/(\w{32,})/([0-9a-f]{12,64})", connection)
    require(parts, "Invalid connection: Expected format: <master_IP>:<master_PORT>/<token>[/<fingerprint>]")
    address, token, fingerprint = parts.groups()
    print(f"Contacting cluster at {address}", flush=True)
    agent = first_contact(address)
    presented = hashlib.sha256(agent.sock.getpeercert(True)).hexdigest()
    require(presented.startswith(fingerprint), "Joining cluster failed. Could not verify the identity of the node.")
    hostname = socket.gethostname().lower()
    port = re.search(r"--bind \S+:(\d+)", (DATA / "args/cluster-agent").read_text())[1]
    agent.request("POST", "/cluster/api/v2.0/join", json.dumps({"token": token, "hostname": hostname, "port": port, "worker": worker}))
    response = agent.getresponse()
    answer = json.load(response)
    require(response.status == 200, f"Connection failed. {answer.get('error')} ({response.status}).")
    save(DATA / "credentials/callback-token.txt", answer["callback_token"])
    if worker:
        become_worker(answer, address, {"token": f"{token}-kubelet", "hostname": hostname})
    else:
        become_member(answer)
    save(LOCKS / "no-cert-reissue", "")


def kubelite():
    """Until the machine is in the cluster as a worker, or uses its datastore, it is a cluster of its own."""
    if not any(path.exists() for path in (LOCKS / "clustered.lock", LOCKS / "no-k8s-dqlite", DATA / "var/kubernetes/backend.backup")):
        become(["/bin/sleep", "infinity"])
    os.environ.update(SNAP_DATA=str(DATA), SNAP_COMMON=str(DATA.with_name("common")))
    lines = os.path.expandvars(re.sub("[\"']", "", (DATA / "args/kubelet").read_text())).splitlines()
    become(kubelet_command([word for line in lines if not line.startswith("#") for word in line.split()]))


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
    case ["restart", "microk8s"]:
        systemctl("restart", *(f"snap.microk8s.daemon-{name}" for name in DAEMONS))
    case ["restart", service] if service.startswith("microk8s.daemon-"):
        systemctl("restart", f"snap.{service}")
    case ["run", "microk8s", "kubectl", "get", "--raw", "/readyz"]:
        systemctl("is-active", "snap.microk8s.daemon-kubelite")
    case ["run", "microk8s", "join", connection, *flags] if flags in ([], ["--worker"]):
        join(connection, bool(flags))
    case ["run", "microk8s", "leave"]:
        leave()
    case ["remove", "--purge", "microk8s"]:
        remove()
    case ["kubelite"]:
        kubelite()
    case other:
        sys.exit(f"error: unknown command {other[:3]}")
