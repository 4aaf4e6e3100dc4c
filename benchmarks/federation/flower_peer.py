"""Flower's side of `against_flower`, run by the Python of Flower's own environment.

As a script it is Flower's direct gRPC server or client, which is deprecated but much the fastest way to run Flower.
As a Flower app, under SuperLink, it is `server_app` and `client_app`.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from flwr.client import ClientApp, NumPyClient, start_client
from flwr.common import ndarrays_to_parameters
from flwr.server import ServerApp, ServerAppComponents, ServerConfig, start_server
from flwr.server.strategy import FedAvg

TENSOR_SIZE = 1_000_000
WEIGHTS, SITES, ROUNDS = (int(os.environ[f"PEER_{name}"]) for name in ("WEIGHTS", "SITES", "ROUNDS"))
NOISE = float(os.environ["PEER_NOISE"])


class Untrained(NumPyClient):
    def __init__(self):
        if NOISE:
            self.shift = np.random.default_rng().standard_normal(min(WEIGHTS, TENSOR_SIZE), np.float32) * NOISE

    def fit(self, parameters, config):
        return [each + self.shift[: each.size] for each in parameters] if NOISE else parameters, 1, {}


def note_time(*_):
    """Flower calls this at the start, and at each round's end."""
    with Path(os.environ["PEER_TIMES"]).open("a") as file:
        print(time.time(), file=file)


def strategy():
    values = np.random.default_rng(0).standard_normal(WEIGHTS, np.float32)
    return FedAvg(
        fraction_evaluate=0,
        min_fit_clients=SITES,
        min_available_clients=SITES,
        accept_failures=False,
        initial_parameters=ndarrays_to_parameters(np.split(values, range(TENSOR_SIZE, WEIGHTS, TENSOR_SIZE))),
        evaluate_fn=note_time,
    )


def server_parts(context):
    return ServerAppComponents(strategy=strategy(), config=ServerConfig(ROUNDS))


def client(context):
    return Untrained().to_client()


server_app = ServerApp(server_fn=server_parts)
client_app = ClientApp(client_fn=client)

if __name__ == "__main__":
    role, kit, address = sys.argv[1:]
    files = tuple(Path(kit, name).read_bytes() for name in ("authority.crt", "tls.crt", "tls.key"))
    if role == "server":
        start_server(server_address=address, config=ServerConfig(ROUNDS), strategy=strategy(), certificates=files)
    else:
        start_client(server_address=address, client=client(None), root_certificates=files[0])
