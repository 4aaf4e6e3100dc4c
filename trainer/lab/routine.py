"""A plant's life without attacks: polls, reports and controls, and now and then a reconnect, reboot or fail-over."""

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Final

from agent.times import DAY, MINUTE, SECOND
from trainer.lab.agenda import Agenda, Job
from trainer.lab.chance import chance, pause, spread
from trainer.lab.channel import Channel
from trainer.lab.connection import Node, Tap
from trainer.lab.master import Master
from trainer.lab.plant import Host, Plant

# Mean times between rare occurrences: the first three for each device, the last for the plant.
SWITCHING_PERIOD: Final = 4 * DAY
RECONNECT_PERIOD: Final = 3 * DAY
REBOOT_PERIOD: Final = 40 * DAY
FAIL_OVER_PERIOD: Final = 5 * DAY
WARM_UP: Final = MINUTE  # before the capture starts, so that most sessions are picked up mid-stream
_ARP_PERIOD: Final = 10 * MINUTE


class Routine:
    def __init__(self, plant: Plant, agenda: Agenda, tap: Tap, hurry: int | None, random: Random) -> None:
        self._plant, self._agenda, self._tap, self._hurry, self._random = plant, agenda, tap, hurry, random
        self._masters = [node_of(host) for host in plant.masters]
        self.servers = [node_of(device.host) for device in plant.devices]
        self.channels = self._open_channels(self._masters[0])  # those of the master that is in control
        self._spares = self._open_channels(self._masters[1]) if plant.redundancy == "dual" else []
        for number in range(len(plant.devices)):
            self._rarely(SWITCHING_PERIOD, partial(self._switch, number))
            self._rarely(RECONNECT_PERIOD, partial(self._reconnect, number))
            self._rarely(REBOOT_PERIOD, partial(self.reboot, number))
            self._every(plant.devices[number].practice.set_point_period, partial(self._send_set_point, number))
        self._rarely(FAIL_OVER_PERIOD, self._fail_over)
        if plant.routed:
            self._rarely(FAIL_OVER_PERIOD, self._change_router)

    def reboot(self, device: int) -> None:
        for channel in self._channels_to(device):
            channel.reconnect(spread(self._random, 5 * SECOND, MINUTE), refused=chance(self._random, 0.5))
            for session in channel.sessions:
                session.outstation_restarts()

    def restart_application(self, device: int) -> None:
        """A warm restart, which the connection survives."""
        for channel in self._channels_to(device):
            channel.sessions[0].outstation_restarts()

    def _channels_to(self, device: int) -> list[Channel]:
        return [self.channels[device], *self._spares[device : device + 1]]

    def _open_channels(self, master: Node) -> list[Channel]:
        channels = [
            Channel(self._agenda, self._tap, master, server, device, self._plant.master_address, self._random)
            for server, device in zip(self.servers, self._plant.devices, strict=True)
        ]
        for channel in channels:
            self._schedule(channel)
        return channels

    def _schedule(self, channel: Channel) -> None:
        practice = channel.device.practice
        self._agenda.at(self._agenda.now + self._random.randrange(WARM_UP * 3 // 2), channel.start_up)
        self._every(practice.poll_period, partial(self._poll, channel))
        self._every(practice.integrity_period, partial(channel.each, Master.integrity_poll))
        self._every(practice.time_sync_period, partial(channel.each, Master.synchronize_time))
        self._every(practice.freeze_period, partial(channel.each, Master.freeze))
        self._every(practice.keep_alive_period, partial(self._when_idle, channel, Master.keep_alive))
        if practice.file_period:
            self._every(min(practice.file_period, self._hurry or DAY), partial(channel.each, Master.fetch_file))
        if not self._plant.routed:
            self._every(_ARP_PERIOD, partial(self._refresh_arp, channel))
        for session in channel.sessions:
            if practice.unsolicited and session.outstation.event_period:
                self._randomly(
                    session.outstation.event_period, partial(self._when_idle, channel, Master.hear_event, session)
                )

    def _every(self, period: int, job: Job) -> None:
        if period:
            jitter = min(period // 50, SECOND // 50)
            first = self._agenda.now + self._random.randrange(period)
            self._agenda.repeat(first, lambda: period + int(jitter * self._random.random()), job)

    def _randomly(self, mean: int, job: Job) -> None:
        self._agenda.repeat(self._agenda.now + pause(self._random, mean), partial(pause, self._random, mean), job)

    def _rarely(self, mean: int, job: Job) -> None:
        self._randomly(self._hurry or mean, job)

    def _poll(self, channel: Channel) -> None:
        if channel.connection.now < self._agenda.now + channel.device.practice.poll_period:  # else the line is behind
            channel.each(Master.poll)

    def _when_idle(self, channel: Channel, procedure: Callable[[Master], None], session: Master | None = None) -> None:
        if channel.up and not channel.busy():
            channel.catch_up()
            for chosen in [session] if session else channel.sessions:
                procedure(chosen)

    def _refresh_arp(self, channel: Channel) -> None:
        if channel.up and not channel.busy():
            channel.client.resolve(channel.server, self._tap, self._agenda.now)

    def _send_set_point(self, device: int) -> None:
        channel = self.channels[device]
        self._when_idle(channel, Master.send_set_point, channel.sessions[0])

    def _switch(self, device: int) -> None:
        """A switching order of a few steps, at an operator's pace."""
        time = self._agenda.now
        for _ in range(self._random.randint(1, 6)):
            self._agenda.at(time, partial(self._switch_once, device))
            time += spread(self._random, 5 * SECOND, 2 * MINUTE)

    def _switch_once(self, device: int) -> None:
        channel = self.channels[device]
        if channel.up:
            channel.catch_up()
            self._random.choice(channel.sessions).switch()

    def _reconnect(self, device: int) -> None:
        self.channels[device].reconnect(spread(self._random, SECOND // 2, 20 * SECOND))

    def _fail_over(self) -> None:
        redundancy, outage = self._plant.redundancy, spread(self._random, SECOND, 15 * SECOND)
        if redundancy == "dual":
            self.channels, self._spares = self._spares, self.channels
        elif redundancy == "standby":
            self._masters.reverse()
        if redundancy != "teamed":  # a single master restarts instead, as does the one of two that gave up control
            for channel in self._spares or self.channels:
                channel.reconnect(outage, self._masters[0] if redundancy == "standby" else None)
        if redundancy in ("floating", "teamed"):
            self._agenda.at(self._quiet_time(), self._move_master)

    def _quiet_time(self) -> int:
        """When every exchange that is under way has ended."""
        return max(channel.connection.now for channel in self.channels + self._spares)

    def _move_master(self) -> None:
        master = self._masters[0]
        _take_next_mac(master, self._plant.masters[0])
        master.announce(self._tap, self._agenda.now)

    def _change_router(self) -> None:
        for server, device in zip(self.servers, self._plant.devices, strict=True):
            _take_next_mac(server, device.host)


def node_of(host: Host) -> Node:
    return Node(host.ip, host.macs[0])


def _take_next_mac(node: Node, host: Host) -> None:
    node.mac = host.macs[(host.macs.index(node.mac) + 1) % len(host.macs)]
