#!/usr/bin/python3
"""Stands in for k3s or rke2, whichever it is called as. Its server runs no etcd and no API server."""
import base64
import hashlib
import os
import re
import secrets
import socket
import sys
import threading
import time
from pathlib import Path

import yaml
from stand_in import call, first_contact, kubelet_command, require, save, start_child

PROGRAM = Path(sys.argv[0]).name
STATE = Path(f"/var/lib/rancher/{PROGRAM}/agent")
CLIENT_PEM = STATE / "client-kubelet.crt"
FLAGS = {"server", "token", "node-name", "node-ip", "node-external-ip", "node-label", "node-taint", "kubelet-arg"}
if PROGRAM == "k3s":
    FLAGS.add("flannel-iface")
if sys.argv[1:] == ["server"]:
    FLAGS |= {"advertise-address", "tls-san", "cluster-cidr", "disable"}
    FLAGS |= {"flannel-backend"} if PROGRAM == "k3s" else {"cni"}


def read_config():
    base = Path(f"/etc/rancher/{PROGRAM}")
    config = {}
    for file in [*base.glob("config.yaml"), *sorted(base.glob("config.yaml.d/*.yaml"))]:
        for key, value in yaml.safe_load(file.read_text()).items():
            name = key.removesuffix("+")
            require(name in FLAGS, f"flag provided but not defined: -{name}")
            config[name] = config.get(name, []) + value if key.endswith("+") else value
    return config


def fetch_ca(server, expected_hash):
    connection = first_contact(server.removeprefix("https://"))
    connection.request("GET", "/cacerts")
    ca = connection.getresponse().read()
    require(hashlib.sha256(ca).hexdigest() == expected_hash, "token CA hash does not match the Cluster CA certificate hash")
    return ca.decode()


def fetch_cluster_keys(config, authorization, ca):
    """Unlike an agent, a server exits when its token is refused."""
    status, keys = call(f"{config['server']}/v1-{PROGRAM}/server-bootstrap", ca, {"authorization": authorization})
    require(status == 200, f"level=fatal msg=starting kubernetes: preparing server: {status} Unauthorized")
    server = STATE.with_name("server")
    save(server / "tls/server-ca.key", keys)
    save(server / "token", config["token"])
    (server / "db/etcd/member").mkdir(parents=True, exist_ok=True)


def delete_disabled(config, authorization, ca):
    """A server deletes the add-ons that its own settings disable. For RKE2, those include every network but its own."""
    def items(key, default):
        value = config.get(key, default)
        return set((value if isinstance(value, str) else ",".join(value)).split(","))

    disabled = items("disable", [])
    if PROGRAM == "rke2":
        disabled |= {f"rke2-{cni}" for cni in {"calico", "canal", "cilium", "flannel"} - items("cni", "canal")}
    call(f"{config['server']}/stand-in/delete", ca, {"authorization": authorization, "add-ons": ",".join(disabled)})


def register(config, authorization, ca):
    """At every start it asks for a new certificate, with its old one or else its token. It logs a refusal and never gives up."""
    password = Path("/etc/rancher/node/password")
    if not password.exists():
        save(password, secrets.token_hex(16))
    headers = {
        "authorization": authorization,
        f"{PROGRAM}-node-name": config["node-name"],
        f"{PROGRAM}-node-password": password.read_text(),
    }
    url = f"{config['server']}/v1-{PROGRAM}/client-kubelet.crt"

    def ask():
        answer = call(url, ca, headers, CLIENT_PEM) if CLIENT_PEM.exists() else (401,)
        return call(url, ca, headers) if answer[0] == 401 else answer

    while (answer := ask())[0] != 200:
        reason = "Node password rejected, duplicate hostname" if answer[0] == 403 else answer[0]
        print(f"Waiting to retrieve agent configuration; server is not ready: {reason}", flush=True)
        time.sleep(0.5)
    user = yaml.safe_load(answer[1])["users"][0]["user"]
    save(STATE / "server-ca.crt", ca)
    save(STATE / "kubelet.kubeconfig", answer[1])
    save(CLIENT_PEM, base64.b64decode(user["client-certificate-data"]) + base64.b64decode(user["client-key-data"]))


def node_exists(config, ca):
    api = yaml.safe_load((STATE / "kubelet.kubeconfig").read_text())["clusters"][0]["cluster"]["server"]
    return call(f"{api}/api/v1/nodes/{config['node-name']}", ca, client_pem=CLIENT_PEM)[0] == 200


def supervise(command):
    """k3s ends with its kubelet. RKE2 starts it again, and keeps its output out of the journal."""
    while True:
        with open(STATE / "logs/kubelet.log", "a") as log:
            status = start_child(command, stderr=log if PROGRAM == "rke2" else None).wait()
        if PROGRAM == "k3s":
            os._exit(1)
        print(f'time="now" level=error msg="Kubelet exited: exit status {status}"', flush=True)
        time.sleep(0.2)


def copy_registry_settings():
    """Both put the logins in containerd's settings, which older releases let anyone read."""
    registries = Path(f"/etc/rancher/{PROGRAM}/registries.yaml")
    save(STATE / "etc/containerd/config.toml", registries.read_text() if registries.exists() else "", 0o644)


def run(is_server):
    config = read_config()
    copy_registry_settings()
    require(config.get("server", "").startswith("https://"), "only https:// URLs are supported")
    credential = "server:.+" if is_server else r"[a-z0-9]{6}\.[a-z0-9]{16}"
    token = re.fullmatch(f"K10([0-9a-f]{{64}})::({credential})", config.get("token", ""))
    require(token, "invalid token format")
    ca = fetch_ca(config["server"], token[1])
    if "flannel-iface" in config:
        socket.if_nametoindex(config["flannel-iface"])
    authorization = f"Basic {base64.b64encode(token[2].encode()).decode()}" if is_server else f"Bearer {token[2]}"
    if is_server:
        fetch_cluster_keys(config, authorization, ca)
        delete_disabled(config, authorization, ca)
    register(config, authorization, ca)
    while call(f"{config['server']}/v1-{PROGRAM}/readyz", ca)[0] != 200:
        time.sleep(0.2)
    (STATE / "etc/kubelet.conf.d").mkdir(parents=True, exist_ok=True)
    command = kubelet_command([
        f"--kubeconfig={STATE}/kubelet.kubeconfig",
        f"--config-dir={STATE}/etc/kubelet.conf.d",
        f"--client-ca-file={STATE}/server-ca.crt",
        f"--hostname-override={config['node-name']}",
        f"--node-ip={config['node-ip']}",
        *(f"--node-labels={label}" for label in config.get("node-label", [])),
        *(f"--register-with-taints={','.join(taints)}" for taints in [config.get("node-taint")] if taints),
        *(f"--{arg}" for arg in config.get("kubelet-arg", [])),
    ])
    (STATE / "logs").mkdir(exist_ok=True)
    threading.Thread(target=supervise, args=[command]).start()
    while not node_exists(config, ca):
        time.sleep(0.2)
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])


if sys.argv[1:] == ["--version"]:
    print(f"{PROGRAM} version @VERSION@ (0123abcd)\ngo version go1.24.9")
else:
    require(sys.argv[1:] in (["agent"], ["server"]), f"No help topic for {sys.argv[1:]}")
    run(sys.argv[1] == "server")
