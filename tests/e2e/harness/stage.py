"""Real incidents, staged on a real server."""

import contextlib
import os
import threading
from pathlib import Path

import pytest

from .waiting import wait_for

LOCKING_SQL = "UPDATE /* cron=billing */ accounts SET v = v + 1 WHERE id = 1"


def bystanders(server):
    """Older than any culprit, and innocent: a pooled connection, a harmless SLEEP, and a writer of another table."""
    clients = [
        server.connect("pool", "SELECT * FROM accounts WHERE id = 1"),
        server.connect("pool").start("SELECT SLEEP(600)"),
        server.connect("pool", "BEGIN", "UPDATE audit SET v = v + 1 WHERE id = 1"),
    ]
    wait_for(lambda: server.processes()[clients[1].id]["Time"] >= 2, "the bystanders to age")
    return clients


def row_lock_holder(server):
    return server.connect(
        "batch",
        "BEGIN",
        "UPDATE orders SET v = 1 WHERE id = 1",
        "UPDATE accounts SET v = 1 WHERE id = 50",
        LOCKING_SQL,
        "SELECT COUNT(*) FROM accounts",
    )


def row_waiters(server, count, row=1, padding=0):
    before = server.status("Innodb_row_lock_current_waits")
    statement = f"UPDATE accounts SET v = v + 1 WHERE id = {row}" + f" /* {'x' * padding} */" * bool(padding)
    clients = [server.connect().start(statement) for _ in range(count)]
    server.wait_for_row_waiters(before + count)
    return clients


def sleepers(server, count, user="app"):
    clients = [server.connect(user).start(f"SELECT SLEEP({600 + n}) /* page=search */") for n in range(count)]
    wait_for(lambda: all(server.processes()[one.id]["Info"] for one in clients), "the statements to start")
    return clients


@contextlib.contextmanager
def steady_load(server, clients=6, statement="UPDATE accounts SET v = v + 1 WHERE id = {n}", pause=0.02):
    stop = threading.Event()
    workers = [server.connect().repeat(statement.format(n=n + 1), stop, pause) for n in range(clients)]
    try:
        yield workers
    finally:
        stop.set()


def big_table(server, doublings):
    server.run("CREATE TABLE shop.big (id INT AUTO_INCREMENT PRIMARY KEY, k INT, pad CHAR(100))")
    server.run("INSERT shop.big (k, pad) VALUES (1, 'x')")
    for _ in range(doublings):
        server.run("INSERT shop.big (k, pad) SELECT id, SHA2(id, 256) FROM shop.big")


def commit_many(server, count):
    """Each UPDATE is a transaction of its own, and so one entry in the history list."""
    server.run(
        "DROP PROCEDURE IF EXISTS shop.churn",
        "CREATE PROCEDURE shop.churn(n INT) WHILE n > 0 DO "
        "UPDATE shop.orders SET v = v + 1 WHERE id = 2 + n % 90; SET n = n - 1; END WHILE",
        f"CALL shop.churn({count})",
    )


def replica_words(server):
    return ("REPLICA", "REPLICATION SOURCE", "SOURCE") if server.is_mysql8 else ("SLAVE", "MASTER", "MASTER")


def replica_status(replica):
    row = replica.run(f"SHOW {replica_words(replica)[0]} STATUS")[0]
    return {key.replace("Replica", "Slave").replace("Source", "Master"): value for key, value in row.items()}


def replicated_pair(new_server, *replica_options, **replica_settings):
    """The replica gets the source's accounts and tables by replication."""
    source = new_server("--log-bin=binlog", "--binlog-format=ROW", accounts=False)
    replica = new_server("--relay-log=relay", *replica_options, accounts=False, **replica_settings)
    source.run("CREATE USER repl@'%' IDENTIFIED BY 'repl'", "GRANT REPLICATION SLAVE ON *.* TO repl@'%'")
    source.run("CREATE USER repl@localhost IDENTIFIED BY 'repl'", "GRANT REPLICATION SLAVE ON *.* TO repl@localhost")
    thread, change, prefix = replica_words(replica)
    replica.run(
        f"CHANGE {change} TO {prefix}_HOST='127.0.0.1', {prefix}_PORT={source.port}, {prefix}_USER='repl', "
        f"{prefix}_PASSWORD='repl', {prefix}_CONNECT_RETRY=1" + ", GET_SOURCE_PUBLIC_KEY=1" * replica.is_mysql8,
        f"START {thread}",
    )
    source.create_accounts()
    wait_until_replicated(source, replica)
    return source, replica


def wait_until_replicated(source, replica):
    position = source.run(
        "SHOW BINARY LOG STATUS" if source.flavor in ("mysql-8.4", "mysql-9") else "SHOW MASTER STATUS"
    )

    def caught_up():
        status = replica_status(replica)
        return (status["Relay_Master_Log_File"], status["Exec_Master_Log_Pos"]) == tuple(position[0].values())[:2]

    wait_for(caught_up, "the replica to catch up")


def own_cgroup(controller):
    """The folder of this process's own v1 group, under which a test may make one."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        folder = Path("/sys/fs/cgroup") / controllers / path.lstrip("/")
        if controller in controllers.split(",") and os.access(folder, os.W_OK):
            return folder
    return None


@contextlib.contextmanager
def in_cgroup(server, controllers, **limits):
    """Moves the server into a new group. Each limit is a file of the first controller, with _ for its dot."""
    parents = [own_cgroup(controller) for controller in controllers]
    if not all(parents):
        pytest.skip("needs a writable cgroup v1 hierarchy; the unit tests cover v2")
    folders = list(dict.fromkeys(parent / server.folder.name for parent in parents))
    try:
        for folder in folders:
            folder.mkdir()
            (folder / "cgroup.procs").write_text(str(server.process.pid))
        for name, value in limits.items():
            (folders[0] / name.replace("_", ".", 1)).write_text(str(value))
        yield folders[0]
    finally:
        server.crash()
        for folder in folders:
            folder.rmdir()


def faked_clock(file):
    """The environment for a process whose wall clock is off by the seconds in `file`, such as +3600."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    step_clock(file, 0)
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME_TIMESTAMP_FILE": str(file),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def step_clock(file, seconds):
    partial = file.with_suffix(".partial")
    partial.write_text(f"{seconds:+d}\n")
    partial.chmod(0o644)
    partial.rename(file)
