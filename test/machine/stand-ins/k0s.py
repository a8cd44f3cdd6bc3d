#!/usr/bin/python3
"""Stands in for k0s."""
import argparse
import base64
import gzip
import itertools
import json
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import yaml
from stand_in import call, kubelet_command, require, save, start_child, wait_beside

VERSION = "@VERSION@"
UNIT = Path("/etc/systemd/system/k0sworker.service")
KUBECONFIG = Path("/var/lib/k0s/kubelet.conf")
CLIENT_PEM = Path("/var/lib/k0s/kubelet/pki/kubelet-client-current.pem")
PATH_FLAGS = [f"--kubeconfig={KUBECONFIG}", f"--cert-dir={CLIENT_PEM.parent}"]


def worker_flags(args):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ["--token-file", "--labels", "--taints", "--kubelet-extra-args"]:
        parser.add_argument(flag, default="")
    return parser.parse_args(args)


def install(args):
    require(not UNIT.exists(), f"failed to install service: Init already exists: {UNIT}")
    given = [f"--{name.replace('_', '-')}={value}" for name, value in vars(worker_flags(args)).items() if value]
    # Like k0s, it escapes spaces and nothing else.
    command = " ".join(word.replace(" ", r"\x20") for word in [sys.argv[0], "worker", *given])
    save(UNIT, f"[Unit]\nStartLimitIntervalSec=0\n[Service]\nExecStart={command}\nRestart=always\nRestartSec=0.2\n[Install]\nWantedBy=multi-user.target\n", 0o644)
    subprocess.check_call(["systemctl", "enable", UNIT.name])


def read_token(path):
    text = gzip.decompress(base64.b64decode(Path(path).read_text().strip(), validate=True))
    users = [entry["context"]["user"] for entry in yaml.safe_load(text)["contexts"]]
    require(users == ["kubelet-bootstrap"], f"wrong token type {users}, expected type: kubelet-bootstrap")
    return text


def bootstrap(kubeconfig, name_flags):
    """k0s does this with the kubelet's own code. Without rotation, kubelet.conf appears only with the certificate."""
    save("/run/k0s/bootstrap.conf", kubeconfig)
    flags = ["--bootstrap-kubeconfig=/run/k0s/bootstrap.conf", "--rotate-certificates=false", "--register-node=false"]
    kubelet = start_child(kubelet_command([*flags, *PATH_FLAGS, *name_flags]))
    wait_beside(kubelet, lambda: KUBECONFIG.exists() and KUBECONFIG.stat().st_size)
    kubelet.kill()
    kubelet.wait()


def read_profile(server, ca):
    name = "worker-config-default-" + ".".join(VERSION[1:].split(".")[:2])
    status, body = call(f"{server}/api/v1/namespaces/kube-system/configmaps/{name}", ca, client_pem=CLIENT_PEM)
    require(status == 200, f"Error: {json.loads(body).get('message')}")
    profile = {key: yaml.safe_load(value) for key, value in json.loads(body)["data"].items()}
    require(profile.get("konnectivity", {}).get("agentPort"), "konnectivity.agentPort: Invalid value: 0")
    require(profile.get("pauseImage"), "panic: nil pointer dereference")
    return profile


def merge_containerd_imports():
    """Like k0s before 1.36, it puts them all in one file that anyone can read."""
    files = sorted(Path("/etc/k0s/containerd.d").glob("*.toml"))
    save("/run/k0s/containerd-cri.toml", "".join(file.read_text() for file in files), 0o644)
    for file in files:
        config = tomllib.loads(file.read_text())
        require(config["version"] == 2 and list(config["plugins"]) == ["io.containerd.grpc.v1.cri"], f"Error: cannot merge {file}")


def supervise(command):
    """k0s outlives its kubelet, starts it again, and wraps each line that it prints."""
    for restarts in itertools.count(1):
        for line in start_child(command, stderr=subprocess.PIPE, text=True).stderr:
            print(f'time="now" level=info msg={json.dumps(line.rstrip())} component=kubelet stream=stderr', flush=True)
        print('time="now" level=warning msg="Failed to wait for process" component=kubelet error="exit status 1"')
        print('time="now" level=info msg="respawning in 5s" component=kubelet', flush=True)
        time.sleep(0.2)
        print(f'time="now" level=info msg="Restarted ({restarts})" component=kubelet', flush=True)


def worker(flags):
    # k0s exits with an error if it is stopped while it starts, which leaves its unit failed. This always does.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    # Like k0s 1.35.1, it parses the token at every start.
    token = read_token(flags.token_file)
    extra = flags.kubelet_extra_args.split()
    if not KUBECONFIG.exists():
        bootstrap(token, [flag for flag in extra if flag.startswith("--hostname-override=")])
    cluster = yaml.safe_load(KUBECONFIG.read_text())["clusters"][0]["cluster"]
    ca = base64.b64decode(cluster["certificate-authority-data"]).decode()
    profile = read_profile(cluster["server"], ca)
    merge_containerd_imports()
    save("/run/k0s/kubelet/ca.crt", ca)
    args = [
        *PATH_FLAGS,
        *([f"--node-labels={flags.labels}"] if flags.labels else []),
        *([f"--register-with-taints={flags.taints}"] if flags.taints else []),
        *extra,
    ]
    authentication = {"x509": {"clientCAFile": "/run/k0s/kubelet/ca.crt"}}
    supervise(kubelet_command(args, {**profile["kubeletConfiguration"], "authentication": authentication}))


match sys.argv[1:]:
    case ["version"]:
        print(VERSION)
    case ["install", "worker", *rest]:
        install(rest)
    case ["start"]:
        require(UNIT.exists(), "k0s has not been installed as a service")
        require(subprocess.call(["systemctl", "is-failed", "--quiet", UNIT.name]), "Error: service in failed state")
        require(subprocess.call(["systemctl", "is-active", "--quiet", UNIT.name]), "Error: already running")
        subprocess.check_call(["systemctl", "start", UNIT.name])
    case ["worker", *rest]:
        worker(worker_flags(rest))
    case other:
        sys.exit(f"unknown command {other}")
