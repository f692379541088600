"""Accounts and addresses for the tests of how the recorder gets in."""

import os
import pwd

SYSTEM_USER = pwd.getpwuid(os.geteuid()).pw_name


def tcp(target, host="127.0.0.1", **settings):
    """The `mysql` group for reaching a server, or a forwarder, by its port."""
    return {"socket": None, "host": host, "port": target.port, **settings}


def create_recorder_account(server, account, clause=""):
    """With the grants that a recorder needs."""
    replica_status = "SLAVE MONITOR" if server.is_mariadb else "REPLICATION CLIENT"
    server.run(
        f"CREATE USER {account} {clause}",
        f"GRANT PROCESS, {replica_status}{', XA_RECOVER_ADMIN' * server.is_mysql8} ON *.* TO {account}",
        f"GRANT SELECT ON performance_schema.* TO {account}",
    )


def free_system_user(server):
    """Under root the account named after the system user is the administrator's, so that one moves aside."""
    if SYSTEM_USER == "root":
        server.run("RENAME USER root@localhost TO admin@localhost")
        server.admin = type(server.admin)(unix_socket=server.socket, user="admin")


def login_line(recorder, *arguments, **options):
    """What `check` says about the login, with single spaces."""
    result = recorder.command("check", *arguments, **options)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines() if line.split()[1:2] == ["login"]]
    assert lines, result.stdout + result.stderr
    return lines[0]


def failed_sections(recording):
    """Those of the server that should have been read and were not."""
    failed = ("error", "timeout", "denied")
    hosts = ("kernel_log", "temp_files", "error_log", "server_threads")
    return {name: one.note for name, one in recording.items() if one.status in failed and name not in hosts}
