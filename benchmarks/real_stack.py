"""Records a real master and outstation (opendnp3) on loopback, in a network namespace of their own.

The capture holds a start-up, polls, events and controls, and then a cold restart if one is asked for.
"""

import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from queue import Queue

import opendnp3 as dnp3

from agent.times import now
from trainer.lab import pcap

ISOLATED = ("unshare", "--net", "--map-root-user")
DEADLINE = 60  # seconds, for any one step
POLLS = 20
ENDPOINT = dnp3.IPEndpoint("127.0.0.1", 20000)
ETH_P_ALL = 3


class Commands(dnp3.ICommandHandler):
    def Begin(self):
        pass

    End = Begin

    def Select(self, *request):
        return dnp3.CommandStatus.SUCCESS

    Operate = Select


class Outstation(dnp3.IOutstationApplication):
    needs_time = True

    def GetApplicationIIN(self):
        indications = dnp3.ApplicationIIN()
        indications.needTime = self.needs_time
        return indications

    def SupportsWriteAbsoluteTime(self):
        return True

    def WriteAbsoluteTime(self, timestamp):
        self.needs_time = False
        return True

    def ColdRestartSupport(self):
        return dnp3.RestartMode.SUPPORTED_DELAY_FINE

    def ColdRestart(self):
        return 500


class Master(dnp3.IMasterApplication):
    def __init__(self):
        super().__init__()
        self.finished = Queue()

    def OnTaskComplete(self, task):
        self.finished.put(task.type)

    def wait_for(self, kind):
        while self.finished.get(timeout=DEADLINE) != kind:
            pass


class Measurements(dnp3.ISOEHandler):
    def BeginFragment(self, *fragment):
        pass

    EndFragment = Process = BeginFragment


def add_outstation(manager, commands, application):
    config = dnp3.OutstationStackConfig(dnp3.DatabaseConfig(40))
    config.outstation.params.allowUnsolicited = True
    config.outstation.eventBufferConfig = dnp3.EventBufferConfig.AllTypes(100)
    config.link.LocalAddr, config.link.RemoteAddr = 10, 1
    server = manager.AddTCPServer("server", dnp3.levels.NOTHING, dnp3.ServerAcceptMode.CloseExisting, ENDPOINT, None)
    return server.AddOutstation("outstation", commands, application, config)


def add_master(manager, measurements, application):
    config = dnp3.MasterStackConfig()
    config.master.timeSyncMode = dnp3.TimeSyncMode.LAN
    config.link.LocalAddr, config.link.RemoteAddr = 1, 10
    retry = dnp3.ChannelRetry(dnp3.TimeDuration.Milliseconds(100), dnp3.TimeDuration.Seconds(1))
    client = manager.AddTCPClient("client", dnp3.levels.NOTHING, retry, [ENDPOINT], "0.0.0.0", None)
    return client.AddMaster("master", measurements, application, config)


def converse(restart):
    manager = dnp3.DNP3Manager(1)
    commands, measurements, device, tasks = Commands(), Measurements(), Outstation(), Master()
    outstation, master = add_outstation(manager, commands, device), add_master(manager, measurements, tasks)
    outstation.Enable()
    master.Enable()
    tasks.wait_for(dnp3.MasterTaskType.ENABLE_UNSOLICITED)
    master.AddClassScan(dnp3.ClassField.AllEventClasses(), dnp3.TimeDuration.Milliseconds(100), measurements)
    for poll in range(POLLS):
        change = dnp3.UpdateBuilder()
        change.Update(dnp3.Analog(poll), 0)
        outstation.Apply(change.Build())
        tasks.wait_for(dnp3.MasterTaskType.USER_TASK)
    results = Queue()
    for point, send in enumerate((master.SelectAndOperate, master.DirectOperate, master.SelectAndOperate)):
        send(dnp3.ControlRelayOutputBlock(), point, lambda result: results.put(None))
        results.get(timeout=DEADLINE)
        time.sleep(0.3)
    if restart:
        master.Restart(dnp3.RestartType.COLD, lambda result: results.put(None))
        results.get(timeout=DEADLINE)
    manager.Shutdown()


def listen(tap, frames):
    while True:
        frame, (_, _, direction, _, _) = tap.recvfrom(1 << 16)
        if direction != socket.PACKET_OUTGOING:  # loopback shows each packet twice
            frames.put((now(), frame))


def record_here(capture, restart):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    frames = Queue()
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
    threading.Thread(target=listen, args=(tap, frames), daemon=True).start()
    converse(restart)
    last = b"the end of the capture"
    socket.socket(type=socket.SOCK_DGRAM).sendto(last, ("127.0.0.1", 9))
    seen = []
    while last not in (item := frames.get(timeout=DEADLINE))[1]:
        seen.append(item)
    pcap.write(capture, [pcap.HEADER, pcap.records(seen)])


def can_isolate():
    return bool(shutil.which("unshare") and shutil.which("ip")) and not subprocess.run([*ISOLATED, "true"]).returncode


def record(capture, restart=False):
    flags = ["--restart"] if restart else []
    subprocess.run([*ISOLATED, sys.executable, __file__, capture, *flags], check=True, timeout=3 * DEADLINE)
    return capture


if __name__ == "__main__":
    record_here(Path(sys.argv[1]), restart="--restart" in sys.argv)
