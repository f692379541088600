"""Faults of the server, the link, the disk and the clock, made of real parts."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import stage
from harness.access import tcp
from harness.certificates import server_options
from harness.forwarder import Forwarder
from harness.ordeal import Ordeal
from harness.recording import Recording
from harness.server import AS_ROOT, Server
from harness.tracing import TRACEABLE
from harness.waiting import wait_for

pytestmark = pytest.mark.flavors("mariadb")
needs_mounts = pytest.mark.skipif(not AS_ROOT, reason="only root can mount")


def recorder_ids(server):
    return [id for id, row in server.processes().items() if row["User"] == "myflight"]


def kill_recorder_connections(server):
    for id in recorder_ids(server):
        with contextlib.suppress(Exception):
            server.run(f"KILL {id}")


def test_server_frozen(new_server, new_recorder):
    server = new_server()
    Ordeal(new_recorder(server)).endure(server.frozen, "the server does not answer")
    wait_for(lambda: not recorder_ids(server), "its connections to go")
    assert server.status("Aborted_connects") <= 15


def test_server_killed_and_restarted(new_server, new_recorder):
    server = new_server()

    @contextlib.contextmanager
    def dead():
        server.crash()
        yield
        server.start()

    recorder = new_recorder(server)
    Ordeal(recorder).endure(dead, "cannot read the server")
    assert recorder.incidents().count("restart") == 1


@pytest.mark.flavors("mysql-8.4")
def test_server_replaced_by_another_version(new_server, new_recorder):
    first, second = new_server(), Server("mariadb")
    with Forwarder(first.port) as link, contextlib.ExitStack() as cleanup:
        cleanup.callback(second.destroy)
        second.start().create_accounts()

        @contextlib.contextmanager
        def replaced():
            old, link.server_port = link.server_port, 0
            kill_recorder_connections(first if old == first.port else second)
            yield
            link.server_port = second.port

        recorder = new_recorder(first, mysql=tcp(link))
        Ordeal(recorder).endure(replaced, "cannot read the server")
    assert "MariaDB" in Recording(recorder.files("incident.manual")[-1]).meta("server_version")


def test_server_full_and_its_own_connections_killed(new_server, new_recorder):
    server = new_server("--max-connections=20")

    @contextlib.contextmanager
    def locked_out():
        for _ in range(12):
            server.connect()
        server.run("SET GLOBAL max_connections = 10")
        kill_recorder_connections(server)
        yield
        server.run("SET GLOBAL max_connections = 20")
        server.disconnect_clients()

    Ordeal(new_recorder(server)).endure(locked_out, "Too many connections")


def test_grant_revoked(new_server, new_recorder):
    server = new_server()

    @contextlib.contextmanager
    def revoked():
        server.run("REVOKE SELECT ON performance_schema.* FROM myflight@localhost")
        yield
        server.run("GRANT SELECT ON performance_schema.* TO myflight@localhost")

    recorder = new_recorder(server, triggers={"responseTimeSigma": 6})
    Ordeal(recorder).endure(revoked, "response times are unknown")
    assert "response times are known again" in recorder.log


@pytest.mark.parametrize("tls", ["disabled", "required"])
@pytest.mark.parametrize("fault, complaint", [("cut", "cannot read the server"), ("swallow", "does not answer")])
def test_link_fails_in_the_middle_of_a_result(new_server, new_recorder, pki, tls, fault, complaint):
    server = new_server(*server_options(pki))
    with Forwarder(server.port) as link:

        @contextlib.contextmanager
        def broken():
            link.fault = fault
            yield
            assert len(recorder_ids(server)) <= 4
            link.fault = None

        Ordeal(new_recorder(server, mysql=tcp(link, tlsMode=tls))).endure(broken, complaint)


@pytest.fixture
def on_its_own_disk(server, new_recorder):
    """A recorder whose ring is a small file system in a private mount namespace, and a way to run commands there."""
    recorder = new_recorder(server, controlSocket=str(server.folder / "control.sock"))
    ring = recorder.ring
    ring.mkdir()
    mount = f'mount -n -t tmpfs -o size=4m ring {ring} && exec "$@"'
    ordeal = Ordeal(recorder, prefix=["unshare", "--mount", "sh", "-c", mount, "sh"])
    # Through a descriptor, so that the files stay in reach when something is mounted over them.
    folder = os.open(f"/proc/{recorder.process.pid}/root{ring}", os.O_RDONLY)
    recorder.ring = Path(f"/proc/self/fd/{folder}")

    def inside(*command, **options):
        if recorder.process:
            subprocess.run(
                ["nsenter", f"--mount=/proc/{recorder.process.pid}/ns/mnt", *command, ring], check=True, **options
            )

    yield ordeal, inside
    os.close(folder)


def endure_with_an_incident(ordeal, fault, complaint):
    @contextlib.contextmanager
    def with_an_incident():
        with fault():
            ordeal.recorder.process.send_signal(signal.SIGUSR1)
            yield

    ordeal.endure(with_an_incident, complaint)
    assert len(ordeal.recorder.files("incident.manual")) == 2, "the one that was kept, and the one that showed recovery"
    times = [row["ts"][:19] for path in ordeal.recorder.files("routine") for row in Recording(path)["history"]]
    assert len(times) >= 7, "the samples of the routine files that could not be written are in a later one"


@needs_mounts
def test_disk_full(on_its_own_disk):
    ordeal, _ = on_its_own_disk
    filler = ordeal.recorder.ring / "filler"

    @contextlib.contextmanager
    def full():
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(5 << 20))
        yield
        filler.unlink()

    endure_with_an_incident(ordeal, full, "No space left on device")


@needs_mounts
def test_disk_read_only(on_its_own_disk):
    ordeal, inside = on_its_own_disk

    @contextlib.contextmanager
    def read_only():
        wait_for(lambda: not tries_and_fails(inside, "mount", "-n", "-o", "remount,ro"), "a moment with no open file")
        yield
        inside("mount", "-n", "-o", "remount,rw")

    endure_with_an_incident(ordeal, read_only, "Read-only file system")


def tries_and_fails(function, *arguments):
    try:
        function(*arguments)
    except subprocess.CalledProcessError:
        return True
    return False


@needs_mounts
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="a hanging file system is made with FUSE")
def test_disk_hanging(on_its_own_disk):
    ordeal, inside = on_its_own_disk

    @contextlib.contextmanager
    def hanging():
        """A file system whose server never answers, mounted over the ring."""
        with open("/dev/fuse", "r+b", buffering=0) as device:
            options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0"
            inside("mount", "-n", "-i", "-c", "-t", "fuse", "-o", options, "hanging", pass_fds=[device.fileno()])
            yield
        inside("umount", "-n", "-c", "-i", "-l")

    endure_with_an_incident(ordeal, hanging, "does not answer: snapshots wait in memory")


def test_kill_9_at_any_moment_leaves_only_whole_files(server, new_recorder):
    recorder = new_recorder(server, ring={"maxSize": "2MB"})
    choose = random.Random(9)
    for turn in range(200):
        if turn % 4:
            recorder.start().process.send_signal(signal.SIGUSR1)
        else:
            recorder.launch()
        time.sleep(choose.uniform(0, 0.08))
        recorder.crash()
    (recorder.files()[0].parent / ".myflight-1-0.tmp").write_text("half a file")
    recorder.start().stop()
    assert len(recorder.files()) >= 10 and all(Recording(path)["meta"] for path in recorder.files())
    assert list(recorder.ring.rglob("*.tmp")) == [] and "afresh" not in recorder.log


def test_clock_stepped_a_week_either_way_wipes_nothing(server, new_recorder, tmp_path):
    clock = tmp_path / "clock"
    faked = stage.faked_clock(clock)
    recorder = new_recorder(server).start(env=faked)
    for step in (8 * 86400, -8 * 86400, 0):
        kept = set(recorder.wait(lambda: recorder.files(), "files"))
        stage.step_clock(clock, step)
        day = time.strftime("%Y-%m-%d", time.gmtime(time.time() + step))
        recorder.wait(
            lambda: sum(path.name.startswith(day) for path in set(recorder.files()) - kept) >= 2, "files of the new day"
        )
        recorder.stop()
        recorder.start(env=faked).snapshot()
        assert kept <= set(recorder.files())
    assert set(recorder.incidents()) == {"manual"}


@pytest.mark.flavors("mariadb", "mysql-8.4")
def test_sql_of_16_mb_and_binary_sql(new_server, new_recorder):
    server = new_server("--max-allowed-packet=64M")
    recorder = new_recorder(server).start()
    binary = bytes(range(1, 256)).replace(b"'", b"").replace(b"\\", b"")
    clients = [
        server.connect().start(b"SELECT SLEEP(600), LENGTH(_binary'" + text + b"')")
        for text in (b"x" * 16_000_000, binary)
    ]
    recorder.wait(lambda: len(recorder.wait_for_samples(1, active_connections=2)), "both statements")
    processes = recorder.snapshot()["processlist"]
    huge, odd = (processes.where(id=client.id)[0]["info"] for client in clients)
    assert len(huge) == 1 << 20 and processes.status == "truncated"
    assert "\x1b\x1c" in odd or "\\x1B" in odd


def test_everything_at_once(new_server, new_recorder, tmp_path):
    """Keeps every thread busy through reloads, which is what ThreadSanitizer needs to see."""
    server = new_server(*TRACEABLE)
    outputs = {"jsonLog": "log", "prometheusFile": str(tmp_path / "metrics.prom"), "onIncident": ["true"]}
    triggers = {"transactionLockWaitThresholdCount": 10, "cooldownSeconds": 0, "backoffAfterCaptures": 0}
    recorder = new_recorder(server, outputs=outputs, triggers=triggers, history={"afterSeconds": 1}).start()
    stage.row_lock_holder(server)
    stage.row_waiters(server, 11)
    with stage.steady_load(server, statement="SELECT {n}"):
        for turn in range(12):
            recorder.process.send_signal(signal.SIGUSR1)
            recorder.reload(statements={"mode": ("always", "incident", "off")[turn % 3], "burstSeconds": turn % 2})
            if turn % 4 == 3:
                kill_recorder_connections(server)
            # With this many at once, a slow machine reaches the limit on captures under way, and a request is refused.
            recorder.wait(lambda: recorder.command("snapshot").returncode == 0, "a snapshot to be taken")
            assert recorder.command("status").returncode == 0
        assert recorder.incident("lock_waits", 2).verdict["kind"] == "row_lock"
    recorder.stop()
    assert all(Recording(path)["meta"] for path in recorder.files())
