#!/usr/bin/python3
"""Stands in for k0s."""
import argparse
import base64
import gzip
import json
import subprocess
import sys
from pathlib import Path

import yaml
from stand_in import become_kubelet, call, require, save

VERSION = "@VERSION@"
UNIT = Path("/etc/systemd/system/k0sworker.service")
CLIENT_PEM = Path("/var/lib/k0s/kubelet/pki/kubelet-client-current.pem")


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
    save(UNIT, f"[Service]\nExecStart={command}\nRestart=always\nRestartSec=2\n[Install]\nWantedBy=multi-user.target\n", 0o644)
    subprocess.check_call(["systemctl", "enable", UNIT.name])


def read_profile(kubeconfig, ca):
    minor = ".".join(VERSION[1:].split(".")[:2])
    url = f"{kubeconfig['clusters'][0]['cluster']['server']}/api/v1/namespaces/kube-system/configmaps/worker-config-default-{minor}"
    bearer = {"authorization": f"Bearer {kubeconfig['users'][0]['user']['token']}"}
    answer = call(url, ca, client_pem=CLIENT_PEM) if CLIENT_PEM.exists() else call(url, ca, bearer)
    profile = {key: yaml.safe_load(value) for key, value in json.loads(answer)["data"].items()}
    require(profile.get("konnectivity", {}).get("agentPort"), "konnectivity.agentPort: Invalid value: 0")
    require(profile.get("pauseImage"), "panic: nil pointer dereference")
    return profile


def worker(flags):
    text = gzip.decompress(base64.b64decode(Path(flags.token_file).read_text().strip(), validate=True))
    kubeconfig = yaml.safe_load(text)
    users = [entry["context"]["user"] for entry in kubeconfig["contexts"]]
    require(users == ["kubelet-bootstrap"], f"wrong token type {users}, expected type: kubelet-bootstrap")
    ca = base64.b64decode(kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"]).decode()
    profile = read_profile(kubeconfig, ca)
    save("/var/lib/k0s/kubelet-bootstrap.conf", text)
    save("/run/k0s/kubelet/ca.crt", ca)
    args = [
        "--bootstrap-kubeconfig=/var/lib/k0s/kubelet-bootstrap.conf",
        "--kubeconfig=/var/lib/k0s/kubelet.conf",
        f"--cert-dir={CLIENT_PEM.parent}",
        # So that kubelet.conf appears only with the certificate, as under k0s.
        "--rotate-certificates=false",
        *([f"--node-labels={flags.labels}"] if flags.labels else []),
        *([f"--register-with-taints={flags.taints}"] if flags.taints else []),
        *flags.kubelet_extra_args.split(),
    ]
    become_kubelet(args, profile["kubeletConfiguration"])


match sys.argv[1:]:
    case ["version"]:
        print(VERSION)
    case ["install", "worker", *rest]:
        install(rest)
    case ["start"]:
        require(UNIT.exists(), "k0s has not been installed as a service")
        subprocess.check_call(["systemctl", "start", UNIT.name])
    case ["worker", *rest]:
        worker(worker_flags(rest))
    case other:
        sys.exit(f"unknown command {other}")
