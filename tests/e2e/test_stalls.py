"""Short stalls, and a server that freezes, fills up or crashes."""

import socket

import pytest
from harness import stage
from harness.recorder import PROFILE
from harness.waiting import wait_for

RESPONSE_TIME = {"responseTimeSigma": PROFILE["triggers"]["responseTimeSigma"], "cooldownSeconds": 0}


def stall_for_two_seconds(server):
    locker = server.connect("batch", "LOCK /* nightly */ TABLES accounts WRITE")
    began = server.value("SELECT UTC_TIMESTAMP(3)")
    server.run("DO SLEEP(2)")
    ended = server.value("SELECT UTC_TIMESTAMP(3)")
    locker.run("UNLOCK TABLES")
    return locker, began.isoformat(), ended.isoformat()


@pytest.mark.flavors("mariadb", "mysql-5.7", "mysql-8.4")
@pytest.mark.parametrize("instruments", [True, False])
def test_a_two_second_stall_fires_while_it_lasts(new_server, new_recorder, instruments):
    server = new_server(instruments=instruments)
    recorder = new_recorder(server, triggers=RESPONSE_TIME, history={"afterSeconds": 4})
    innocent = stage.bystanders(server)
    with stage.steady_load(server):
        recorder.start().wait_for_samples(1, stalled=0)
        earlier = len(recorder.incidents())
        locker, began, ended = stall_for_two_seconds(server)
        incident = recorder.incident("response_time", earlier + 1)
        follow_up = recorder.wait_for_file("followup.response_time", earlier + 1)
    assert began < incident.meta("ts")[:-1] < ended
    assert incident.verdict["kind"] in ("metadata_lock", "stall"), incident
    if incident["processlist"].where(state="Waiting for table metadata lock"):
        assert incident.verdict["connection_id"] == str(locker.id), incident
    assert not {row["connection_id"] for row in incident["findings"]} & {str(one.id) for one in innocent}

    over = follow_up.verdict
    assert over["kind"] == "stall" and "Waiting for table metadata lock" in over["summary"], follow_up
    assert int(over["victims"]) >= 6


@pytest.mark.flavors("mariadb", "mysql-8.4")
def test_a_workload_that_runs_one_slow_query_and_stops_is_no_incident(server, new_recorder):
    recorder = new_recorder(server, triggers=RESPONSE_TIME)
    with stage.steady_load(server):
        recorder.start().wait_for_samples(1, stalled=0)
        server.connect().run("SELECT SLEEP(3)")
        recorder.wait_for_samples(1)
    recorder.wait_for_samples(3, statements=0)
    assert recorder.incidents() == []


def test_a_frozen_server_is_captured_once_from_the_host_and_the_history(new_server, new_recorder):
    server = new_server()
    recorder = new_recorder(server, mysql={"timeoutSeconds": 1}, triggers={"unresponsiveSeconds": 3}).start()
    recorder.wait_for_probes()
    with server.frozen():
        incident = recorder.incident("unresponsive")
        recorder.wait_for_samples(3)
    assert incident.verdict["kind"] == "unresponsive" and "is stopped" in incident.summary, incident
    assert incident.verdict["action"] == f"kill -CONT {server.process.pid}"
    assert incident["server_process"].lookup("State").startswith("T")
    assert incident["processlist"].status == "timeout" and incident["host_memory"].status == "ok"
    assert incident["history"].numbers("threads_running") and max(incident["history"].numbers("silent_seconds")) >= 2.5

    recorder.wait_for_probes()
    assert recorder.incidents() == ["unresponsive"]
    assert recorder.log.count("warning: the server does not answer") == 1 and "answers again" in recorder.log
    assert recorder.snapshot()["processlist"].status == "ok"


def test_a_crash_is_captured_with_the_history_before_it(new_server, new_recorder):
    server = new_server()
    recorder = new_recorder(server, triggers={"unresponsiveSeconds": 0}, history={"beforeSeconds": 2}).start()
    server.connect("batch").start("SELECT /* last words */ BENCHMARK(1e12, SHA2('x', 512))")
    recorder.wait_for_probes()
    server.crash()
    recorder.wait_for_log("cannot read the server")
    recorder.wait_for_samples(3)
    server.start()
    incident = recorder.incident("restart")
    assert incident.verdict["kind"] == "restart" and "crashed or was killed" in incident.summary, incident
    assert "/* last words */" in incident.verdict["sql"]
    assert any("ready for connections" in row["line"] for row in incident["error_log"])
    assert incident.meta("server_pid") == str(server.process.pid)


@pytest.mark.flavors("mariadb", "mysql-8.4")
def test_an_orderly_restart_is_told_from_a_crash(new_server, new_recorder):
    server = new_server()
    recorder = new_recorder(server, triggers={"unresponsiveSeconds": 0}).start()
    # Uptime is in whole seconds: a younger server that is back at once looks as if it had kept running.
    recorder.wait(lambda: float(recorder.wait_for_probes(1)[-1]["uptime_seconds"]) >= 5, "the server to age")
    server.process.terminate()
    server.process.wait()
    server.start()
    assert "orderly shutdown" in recorder.incident("restart").summary


@pytest.mark.flavors("mariadb", "mysql-8.4")
def test_losing_its_own_connections_is_no_incident(server, new_recorder):
    recorder = new_recorder(server).start()
    wait_for(lambda: len(server.recorder_ids()) == 2, "both connections")
    for connection in server.recorder_ids():
        server.run(f"KILL {connection}")
    recorder.assert_quiet()
    assert recorder.snapshot()["processlist"].status == "ok"


@pytest.mark.flavors("mariadb", "mysql-8.4")
def test_a_server_that_was_already_full_is_unresponsive(new_server, new_recorder):
    server = new_server("--max-connections=10")
    with pytest.raises(Exception, match="Too many connections"):
        while True:
            server.connect()
    recorder = new_recorder(server, triggers={"unresponsiveSeconds": 2}).start()
    assert "Too many connections" in recorder.incident("unresponsive").verdict["summary"]
    server.disconnect_clients()
    recorder.wait_for_probes(1)


def test_logins_that_never_finish_are_named(new_server, new_recorder):
    server = new_server("--connect-timeout=120", "--max-connections=20")
    recorder = new_recorder(server, triggers={"connectionUsageThresholdPercent": 70, "probeThreshold": 3}).start()
    recorder.wait_for_probes(1)
    silent = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(14)]
    wait_for(lambda: len(server.processes()) >= 17, "the silent clients to be accepted")
    verdict = recorder.incident("connections").verdict
    assert (verdict["kind"], verdict["victims"]) == ("login_stall", str(len(silent)))
