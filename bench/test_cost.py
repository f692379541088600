"""What the recorder costs on a good day: CPU beside pt-stalk, memory, disk, and the server's throughput."""

import os
import signal
import statistics
import subprocess
import time

import pytest
import workload
from harness.waiting import wait_for

pytestmark = pytest.mark.flavors("mariadb")
WINDOW = 120  # two routine snapshots
# CPU is still sampled, but the benchmark's own load fires no incident.
IGNORE_NEIGHBOURS = {"triggers": {"cpuUtilizationThresholdPercent": 0}}


def test_cpu_beside_pt_stalk_and_idle_memory(new_server, new_recorder, tmp_path):
    server = new_server()
    recorder = workload.profiled(new_recorder, server, **IGNORE_NEIGHBOURS).start()
    files = [f"--{name}={tmp_path / name}" for name in ("dest", "pid", "log")]
    options = ["--interval=1", "--threshold=100000", f"--socket={server.socket}", "--user=root"]
    stalk = subprocess.Popen(["pt-stalk", *files, *options], stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        time.sleep(5)
        pids = (recorder.process.pid, stalk.pid)
        before = [workload.cpu_seconds(pid) for pid in pids]
        time.sleep(WINDOW)
        assert stalk.poll() is None
        ours, theirs = [(workload.cpu_seconds(pid) - then) * 1000 / WINDOW for pid, then in zip(pids, before)]
    finally:
        os.killpg(stalk.pid, signal.SIGKILL)
    memory = workload.memory_mb(recorder.process.pid)
    workload.report(
        myflight_ms_a_second=round(ours, 2),
        pt_stalk_ms_a_second=round(theirs, 1),
        ratio=f"1/{theirs / ours:.0f}",
        idle_mb=round(memory, 1),
    )
    assert ours <= theirs / 30 and memory <= 10


def test_memory_and_descriptors_stay_flat(new_server, new_recorder):
    history = {"beforeSeconds": 10, "afterSeconds": 0}
    # A ring that is already full, as in steady service: until then its list of files grows.
    ring = {"maxSize": "2MB"}
    recorder = workload.profiled(new_recorder, new_server(), history=history, ring=ring, **IGNORE_NEIGHBOURS).start()
    pid = recorder.process.pid

    def exercise(times):
        for _ in range(times):
            workload.timed_snapshot(recorder)
            recorder.reload()
        time.sleep(2)
        return workload.memory_mb(pid), len(os.listdir(f"/proc/{pid}/fd"))

    warm, later = exercise(100), exercise(1000)
    workload.report(mb=f"{warm[0]:.1f} to {later[0]:.1f}", descriptors=f"{warm[1]} to {later[1]}")
    assert later[0] <= 1.05 * warm[0] and later[1] == warm[1]


def test_a_weeks_ring(new_server, new_recorder):
    """100 connections. At any moment 10 of them run a statement, each time with other values."""
    server = new_server()
    recorder = workload.profiled(new_recorder, server).start()
    for _ in range(90):
        server.connect("pool")

    def work(client):
        while True:
            client.run(
                f"SELECT /* request={os.urandom(8).hex()} */ a.id, a.v, o.v, SLEEP(0.3) FROM accounts a JOIN orders o "
                f"USING (id) WHERE a.id BETWEEN 1 AND 1 + {int.from_bytes(os.urandom(3), 'big')} % 2 ORDER BY a.id"
            )

    for client in [server.connect() for _ in range(10)]:
        client.in_background(lambda client=client: work(client))
    wait_for(lambda: len(recorder.files("routine")) == 4, "two whole minutes", timeout=200)
    week = statistics.mean(path.stat().st_size for path in recorder.files("routine")[2:]) * 7 * 1440 / 1e6
    workload.report(mb_a_week=round(week))
    assert week <= 500


def test_throughput_with_the_recorder_on(new_server, new_recorder):
    """Short runs in the order off, on, on, off, so that a drift of the machine cancels out."""
    server = new_server()
    workload.prepare(server)
    recorder = workload.profiled(new_recorder, server, **IGNORE_NEIGHBOURS)

    def rate(recording):
        if recording:
            recorder.start()
        measured = workload.run(server, "oltp_read_only", seconds=4, threads=4)[1]
        recorder.stop()
        return measured

    losses = []
    for _ in range(8):
        off, on, on_again, off_again = (rate(recording) for recording in (False, True, True, False))
        losses.append(1 - (on + on_again) / (off + off_again))
    mean, error = statistics.mean(losses), statistics.stdev(losses) / len(losses) ** 0.5
    workload.report(throughput_lost=f"{mean:.1%} ± {error:.1%} (pairs from {min(losses):.1%} to {max(losses):.1%})")
    assert mean <= 0.01
