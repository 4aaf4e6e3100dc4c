import re

PASSWORD = "four quiet feeder relays"
PATIENCE = 60  # seconds, for a loaded machine


def signed_in(client, link):
    client.get(link)
    client.headers["X-CSRF-Token"] = re.search(r'name="csrf-token" content="(\w+)"', client.get("/profile").text)[1]
    return client
