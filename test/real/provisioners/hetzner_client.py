"""Makes and deletes a server with Hetzner's own library, and prints what the library understood."""
import json
import os

from hcloud import APIException, Client


def client(token):
    return Client(token, api_endpoint=os.environ["HCLOUD_ENDPOINT"], poll_interval=1)


def refusal(call):
    try:
        call()
    except APIException as error:
        return error.code


cloud = client(os.environ["HCLOUD_TOKEN"])
[kind] = cloud.server_types.get_all()
image = cloud.images.get_by_name_and_architecture("debian-12", kind.architecture)
made = cloud.servers.create("probe", kind, image, labels={"pool": "a"}, user_data="#cloud-config\n{}\n")
made.action.wait_until_finished()
listed = [[one.name, one.status, one.labels, one.server_type.cores, one.image.name] for one in cloud.servers.get_all()]
made.server.delete().wait_until_finished()
refusals = [
    refusal(client("wrong").servers.get_all),
    refusal(made.server.delete),
    refusal(lambda: cloud.servers.create("large", kind, image, user_data="#" * 40000)),
]
print(json.dumps({"listed": listed, "left": len(cloud.servers.get_all()), "refusals": refusals}))
