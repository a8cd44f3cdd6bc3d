"""What the stand-ins share: refusing, calling a server, and starting the real kubelet."""
import json
import os
import ssl
import sys
import urllib.error
import urllib.request
from pathlib import Path

# A machine is a container, so its kubelet cannot manage cgroups or measure its disk.
LAB_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": ["none"],
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "0%", "nodefs.available": "0%", "imagefs.available": "0%"},
    "imageGCHighThresholdPercent": 100,
    "failSwapOn": False,
}


def require(condition, refusal):
    if not condition:
        sys.exit(refusal)


def save(path, content, mode=0o600):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(mode)


def call(url, ca=None, headers=None, client_pem=None):
    context = ssl.create_default_context(cadata=ca)
    if client_pem:
        context.load_cert_chain(client_pem)
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers or {}), context=context) as answer:
            return answer.read()
    except urllib.error.HTTPError as error:
        sys.exit(f"{url}: {error.code} {error.read().decode()}")


def become_kubelet(args, config=None):
    save("/run/stand-in/kubelet.json", json.dumps({**LAB_KUBELET, **(config or {})}))
    os.execv("/usr/bin/kubelet", ["kubelet", "--config=/run/stand-in/kubelet.json", *args])
