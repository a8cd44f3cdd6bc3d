#!/usr/bin/python3
"""Stands in for k3s or rke2, whichever it is called as."""
import base64
import hashlib
import os
import re
import secrets
import socket
import sys
from pathlib import Path

import yaml
from stand_in import become_kubelet, call, require, save

PROGRAM = Path(sys.argv[0]).name
STATE = Path(f"/var/lib/rancher/{PROGRAM}/agent")
FLAGS = {"server", "token", "node-name", "node-ip", "node-label", "node-taint", "kubelet-arg"}
if PROGRAM == "k3s":
    FLAGS.add("flannel-iface")


def read_config():
    base = Path(f"/etc/rancher/{PROGRAM}")
    config = {}
    for file in [*base.glob("config.yaml"), *sorted(base.glob("config.yaml.d/*.yaml"))]:
        for key, value in yaml.safe_load(file.read_text()).items():
            name = key.removesuffix("+")
            require(name in FLAGS, f"flag provided but not defined: -{name}")
            config[name] = config.get(name, []) + value if key.endswith("+") else value
    return config


def register(config, bearer, ca):
    password = Path("/etc/rancher/node/password")
    if not password.exists():
        save(password, secrets.token_hex(16))
    headers = {"authorization": f"Bearer {bearer}", "node-name": config["node-name"], "node-password": password.read_text()}
    kubeconfig = call(f"{config['server']}/v1-{PROGRAM}/kubelet", ca, headers)
    save(STATE / "server-ca.crt", ca)
    save(STATE / "kubelet.kubeconfig", kubeconfig)
    user = yaml.safe_load(kubeconfig)["users"][0]["user"]
    save(STATE / "client-kubelet.crt", base64.b64decode(user["client-certificate-data"]))


def agent():
    config = read_config()
    require(config.get("server", "").startswith("https://"), "only https:// URLs are supported")
    token = re.fullmatch(r"K10([0-9a-f]{64})::([a-z0-9]{6}\.[a-z0-9]{16})", config.get("token", ""))
    require(token, "invalid token format")
    ca = call(f"{config['server']}/cacerts")
    require(hashlib.sha256(ca).hexdigest() == token[1], "token CA hash does not match the Cluster CA certificate hash")
    if "flannel-iface" in config:
        socket.if_nametoindex(config["flannel-iface"])
    if not (STATE / "client-kubelet.crt").exists():
        register(config, token[2], ca.decode())
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
    become_kubelet([
        f"--kubeconfig={STATE}/kubelet.kubeconfig",
        f"--hostname-override={config['node-name']}",
        f"--node-ip={config['node-ip']}",
        *(f"--node-labels={label}" for label in config.get("node-label", [])),
        *(f"--register-with-taints={','.join(taints)}" for taints in [config.get("node-taint")] if taints),
        *(f"--{arg}" for arg in config.get("kubelet-arg", [])),
    ])


if sys.argv[1:] == ["--version"]:
    print(f"{PROGRAM} version @VERSION@ (0123abcd)\ngo version go1.24.9")
else:
    require(sys.argv[1:] == ["agent"], f"No help topic for {sys.argv[1:]}")
    agent()
