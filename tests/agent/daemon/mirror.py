"""A mirror port for tests and benchmarks: a veth pair in a network namespace of its own."""

import ctypes
import os
import secrets
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLONE_NEWNET = 0x40000000


def unavailable():
    """Why no mirror can be made here; empty where one can."""
    if os.geteuid() or not shutil.which("ip"):
        return "a network namespace needs root and iproute2"
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return "this machine allows no network namespaces"
    return ""


class Mirror:
    """What is sent on `feed` arrives on `tap`. Neither has an address, so the link carries nothing else."""

    def __init__(self, plugged=True):
        self.name = f"dnpwatch-{secrets.token_hex(4)}"
        self.prefix = ["ip", "netns", "exec", self.name]
        self.path = Path("/run/netns", self.name)
        self._sender = None
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self.ip("link set lo up")
        if plugged:
            self.plug()

    def ip(self, arguments):
        subprocess.run(["ip", "-n", self.name, *arguments.split()], check=True)

    def plug(self):
        self.ip("link add feed type veth peer name tap")
        for end in ("feed", "tap"):
            if Path("/proc/net/if_inet6").exists():
                self.ip(f"link set {end} addrgenmode none")
            self.ip(f"link set {end} up")

    def unplug(self):
        self._close_sender()
        self.ip("link delete feed")

    def inside(self, function, *arguments, **options):
        """Calls a function on a thread in the namespace. A socket that it opens stays there."""

        def call():
            with self.path.open() as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), "setns failed")
            return function(*arguments, **options)

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(call).result()

    def send(self, *frames):
        if self._sender is None:
            self._sender = self.inside(socket.socket, socket.AF_PACKET, socket.SOCK_RAW)
            self._sender.bind(("feed", 0))
        for frame in frames:
            self._sender.send(frame)

    def _close_sender(self):
        if self._sender is not None:
            self._sender.close()
            self._sender = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._close_sender()
        subprocess.run(["ip", "netns", "delete", self.name], check=True)
