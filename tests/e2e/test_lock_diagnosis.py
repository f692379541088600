"""The hard cases of naming a lock's holder."""

import threading

import pytest
from harness import stage
from harness.waiting import wait_for


def wait_until_aged(server, client):
    wait_for(lambda: server.processes()[client.id]["Time"] >= 3, "the wait to be worth a finding")


def verdict_of(recorder, kind, client):
    snapshot = recorder.snapshot()
    assert (snapshot.verdict["kind"], snapshot.verdict["connection_id"]) == (kind, str(client.id)), snapshot
    return snapshot.verdict


def test_a_healthy_busy_server_has_no_findings(new_server, new_recorder):
    server = new_server()
    recorder = new_recorder(server).start()
    stage.bystanders(server)
    stage.sleepers(server, 12)
    with stage.steady_load(server, statement="UPDATE accounts SET v = v + 1 WHERE id = 1 /* {n} */"):
        recorder.wait_for_probes(3)
        snapshot = recorder.snapshot()
    assert snapshot["findings"] == [] and "No findings." in snapshot.summary, snapshot
    assert recorder.wait_for_file("routine", len(recorder.files("routine")))["findings"] == []


def test_a_routine_snapshot_names_the_holder_too(server, new_recorder):
    recorder = new_recorder(server, triggers={"enabled": False}).start()
    holder = stage.row_lock_holder(server)
    wait_until_aged(server, stage.row_waiters(server, 1)[0])
    routine = recorder.wait_for_file("routine", len(recorder.files("routine")) + 1)
    assert (routine.verdict["connection_id"], routine.verdict["sql"]) == (str(holder.id), stage.LOCKING_SQL)


def test_a_waiter_with_an_emoji_in_its_sql_does_not_hide_the_holder(server, new_recorder):
    """MySQL 9 refuses the whole of INNODB_TRX while such a statement runs."""
    stage.bystanders(server)
    holder = stage.row_lock_holder(server)
    waiter = server.connect().start("UPDATE accounts SET v = LENGTH('\U0001F600') WHERE id = 1")
    server.wait_for_row_waiters(1)
    wait_until_aged(server, waiter)
    assert verdict_of(new_recorder(server), "row_lock", holder)["sql"] == stage.LOCKING_SQL


def test_an_uncommitted_insert_is_the_blocker(server, new_recorder):
    stage.bystanders(server)
    holder = server.connect("batch", "BEGIN", "INSERT accounts VALUES (700, 0)")
    wait_until_aged(server, stage.row_waiters(server, 1, row=700)[0])
    assert verdict_of(new_recorder(server), "row_lock", holder)["sql"] == "INSERT accounts VALUES (700, 0)"


def test_a_shared_lock_does_not_accuse_other_readers(server, new_recorder):
    server.connect("pool", "BEGIN", "SELECT * FROM accounts")
    holder = server.connect("batch", "BEGIN", "SELECT * FROM accounts WHERE id = 1 LOCK IN SHARE MODE", "SELECT 2")
    wait_until_aged(server, stage.row_waiters(server, 2)[0])
    recorder = new_recorder(server)
    assert "LOCK IN SHARE MODE" in verdict_of(recorder, "row_lock", holder)["sql"]
    assert len(recorder.snapshot()["findings"]) == 1


def test_a_chain_is_followed_from_a_metadata_lock_into_a_row_lock(server, new_recorder):
    holder = server.connect("batch", "BEGIN", stage.LOCKING_SQL)
    server.connect("app", "BEGIN", "SELECT * FROM orders").start("UPDATE accounts SET v = 0 WHERE id = 1")
    server.wait_for_row_waiters(1)
    server.connect().start("ALTER TABLE orders COMMENT 'again'")
    server.wait_for_state("metadata lock")
    wait_until_aged(server, server.connect().start("SELECT * FROM orders"))
    assert verdict_of(new_recorder(server), "row_lock", holder)["victims"] == "3"


def test_prepared_xa_is_ended_by_the_statement_that_is_given(new_server, new_recorder):
    server = new_server()
    xid = "'pay''s', 'leg 1', 7"
    coordinator = server.connect("batch", f"XA START {xid}", stage.LOCKING_SQL, f"XA END {xid}", f"XA PREPARE {xid}")
    coordinator.close()
    waiter = stage.row_waiters(server, 1)[0]
    wait_until_aged(server, waiter)
    verdict = new_recorder(server).snapshot().verdict
    assert (verdict["kind"], verdict["connection_id"]) == ("row_lock", None) and "prepared XA" in verdict["summary"]
    server.run(verdict["action"])
    waiter.thread.join(30)
    assert not waiter.thread.is_alive() and waiter.error is None


def test_a_long_select_is_the_root_behind_a_waiting_flush(server, new_recorder):
    stage.bystanders(server)
    reader = server.connect("app").start("SELECT SLEEP(600) FROM orders WHERE id = 1")
    server.wait_for_state("User sleep", 2)
    server.connect("batch").start("FLUSH TABLES WITH READ LOCK" if not server.is_mariadb else "FLUSH TABLES orders")
    server.wait_for_state("Waiting for table")
    wait_until_aged(server, server.connect().start("UPDATE orders SET v = 1 WHERE id = 2"))
    snapshot = new_recorder(server).snapshot()
    assert (snapshot.verdict["connection_id"], snapshot.verdict["victims"]) == (str(reader.id), "2"), snapshot


@pytest.mark.flavors("mariadb", "mysql-5.7", "mysql-8.4")
def test_dangerous_lock_tables_are_left_alone_and_the_holder_is_inferred(new_server, new_recorder):
    server = new_server("--max-connections=500")
    stage.bystanders(server)
    holder = stage.row_lock_holder(server)
    stage.row_waiters(server, 350, padding=4000)
    recorder = new_recorder(server, triggers={"transactionLockWaitThresholdCount": 10}).start()
    incident = recorder.incident("lock_waits")
    assert incident["lock_waits"].status == "skipped" and "would stall the server" in incident.summary
    assert incident["transactions"].status == ("ok" if server.is_mysql8 else "skipped")
    verdict = incident.verdict
    assert (verdict["connection_id"], verdict["confidence"], verdict["victims"]) == (str(holder.id), "likely", "350")
    assert verdict["sql"] == stage.LOCKING_SQL
    reads = "SELECT COUNT(*) FROM performance_schema.events_statements_summary_by_digest WHERE DIGEST_TEXT LIKE "
    assert server.value(reads + "'%FROM%\\_lock\\_waits%'") == 0


def stage_alter_pile_up(server):
    reader = server.connect("batch", "BEGIN", "SELECT * FROM orders")
    server.connect().start("ALTER TABLE orders ADD COLUMN note INT")
    server.wait_for_state("metadata lock")
    wait_until_aged(server, server.connect().start("SELECT * FROM orders"))
    return reader


@pytest.mark.flavors("mariadb", "mysql-5.7")
def test_without_instruments_the_metadata_lock_holder_is_inferred(new_server, new_recorder):
    server = new_server(instruments=False)
    server.connect("pool", "SELECT * FROM orders")
    stage.sleepers(server, 1, "pool")
    reader = stage_alter_pile_up(server)
    verdict = verdict_of(new_recorder(server), "metadata_lock", reader)
    assert (verdict["confidence"], verdict["victims"]) == ("likely", "2")
    assert "wait/lock/metadata/sql/mdl" in verdict["hint"]


@pytest.mark.flavors("mariadb-extras")
def test_the_metadata_lock_plugin_makes_it_certain(new_server, new_recorder):
    server = new_server("--plugin-load-add=metadata_lock_info", instruments=False)
    stage.bystanders(server)
    reader = stage_alter_pile_up(server)
    assert verdict_of(new_recorder(server), "metadata_lock", reader)["confidence"] == "certain"


@pytest.mark.flavors("mariadb", "mysql-5.7")
def test_without_instruments_the_global_lock_holder_is_inferred(new_server, new_recorder):
    server = new_server(instruments=False)
    stage.bystanders(server)
    recorder = new_recorder(server).start()
    recorder.wait_for_probes()
    holder = server.connect("batch", "FLUSH TABLES WITH READ LOCK")
    wait_until_aged(server, server.connect().start("UPDATE accounts SET v = 1 WHERE id = 1"))
    assert verdict_of(recorder, "global_lock", holder)["confidence"] == "likely"


@pytest.mark.flavors("mariadb")
def test_without_instruments_a_row_lock_is_still_certain(new_server, new_recorder):
    server = new_server(instruments=False)
    stage.bystanders(server)
    holder = stage.row_lock_holder(server)
    wait_until_aged(server, stage.row_waiters(server, 3)[0])
    verdict = verdict_of(new_recorder(server), "row_lock", holder)
    assert (verdict["confidence"], verdict["sql"]) == ("certain", None)
    assert "performance_schema=ON" in verdict["hint"]


def test_a_frozen_list_of_transactions_neither_blames_nor_hides(server, new_recorder):
    stage.bystanders(server)
    released = stage.row_lock_holder(server)
    waiters = stage.row_waiters(server, 3)
    wait_until_aged(server, waiters[-1])
    stop_polling = threading.Event()
    poll = "SELECT COUNT(*) FROM information_schema.INNODB_TRX WHERE trx_state = 'LOCK WAIT'"
    assert server.value(poll) == 3
    server.connect("root").repeat(poll, stop_polling, 0.001)
    released.run("ROLLBACK")
    for waiter in waiters:
        waiter.thread.join(30)
    recorder = new_recorder(server)
    assert recorder.snapshot()["findings"].where(kind="row_lock") == []

    holder = stage.row_lock_holder(server)
    wait_until_aged(server, stage.row_waiters(server, 2)[-1])
    assert verdict_of(recorder, "row_lock", holder)["victims"] == "2"
    stop_polling.set()
