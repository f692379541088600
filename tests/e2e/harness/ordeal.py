"""What the daemon must do through every fault, as one procedure."""

import collections
import os
import re
import socket
import threading
import time

LONGEST_STOP = 2


class Ordeal:
    """Starts the recorder under a stand-in for the service manager."""

    def __init__(self, recorder, env=None, **launch):
        address = f"myflight-ordeal-{os.getpid()}-{id(self)}"
        self.manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.manager.bind(f"\0{address}")
        self.recorder = recorder
        recorder.configure(mysql={"timeoutSeconds": 1}, triggers={"unresponsiveSeconds": 0})
        self.beats = []
        self.log_start = len(recorder.log)
        threading.Thread(target=self.listen, daemon=True).start()
        recorder.start(env={"NOTIFY_SOCKET": f"@{address}", "WATCHDOG_USEC": "3000000", **(env or {})}, **launch)

    def wait_for_heartbeats(self, count):
        wanted = len(self.beats) + count
        self.recorder.wait(lambda: len(self.beats) >= wanted, "the watchdog to be fed")

    def listen(self):
        with self.manager:
            for message in iter(lambda: self.manager.recv(99), b"STOPPING=1"):
                self.beats += [message] * (message == b"WATCHDOG=1")

    def endure(self, fault, complaint=""):
        """`fault` makes a context manager. The daemon lives through it once, and is stopped in the middle of it."""
        recorder = self.recorder
        recorder.wait_for_probes(1)
        with fault():
            recorder.wait_for_log(complaint)
            self.wait_for_heartbeats(4)
            assert recorder.command("status").returncode == 0
        said = collections.Counter(re.findall(r"(?:warning|error): (.*)", recorder.log[self.log_start:]))
        assert max(said.values(), default=1) == 1 and len(said) <= 8, recorder.log
        recorder.wait(lambda: recorder.command("snapshot").returncode == 0, "it to recover")
        assert recorder.wait_for_probes(1)[0]["threads_running"]

        with fault():
            self.wait_for_heartbeats(2)
            asked = time.monotonic()
            recorder.stop()
            assert time.monotonic() - asked < LONGEST_STOP
