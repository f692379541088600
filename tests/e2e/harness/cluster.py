"""Three servers on loopback, joined by Group Replication or by Galera. The first one founds the group."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

from .server import EXTRAS, Server, free_port
from .waiting import wait_for

GALERA_PROVIDER = "/usr/lib/galera/libgalera_smm.so"


def on_each(servers, work):
    with ThreadPoolExecutor() as pool:
        list(pool.map(work, servers))


def address(server):
    return f"127.0.0.1:{server.port}"


def group_options(server, members, name):
    """The MYSQL stack talks over the SQL port. XCom's own port would listen on every interface."""
    return [
        "--gtid-mode=ON",
        "--enforce-gtid-consistency=ON",
        "--report-host=127.0.0.1",
        "--plugin-load-add=group_replication.so",
        "--group-replication-communication-stack=MYSQL",
        f"--group-replication-group-name={name}",
        "--group-replication-start-on-boot=OFF",
        "--group-replication-recovery-get-public-key=ON",
        "--group-replication-member-expel-timeout=0",
        f"--group-replication-local-address={address(server)}",
        f"--group-replication-group-seeds={','.join(map(address, members))}",
    ]


def start_member(server):
    server.start().run(
        "SET sql_log_bin = 0",
        "CREATE USER peer@'%' IDENTIFIED BY 'peer'",
        "GRANT REPLICATION SLAVE, CONNECTION_ADMIN, GROUP_REPLICATION_STREAM ON *.* TO peer@'%'",
        "SET sql_log_bin = 1",
        "CHANGE REPLICATION SOURCE TO SOURCE_USER = 'peer', SOURCE_PASSWORD = 'peer' "
        "FOR CHANNEL 'group_replication_recovery'",
    )


def online_members(server):
    return server.value("SELECT SUM(MEMBER_STATE = 'ONLINE') FROM performance_schema.replication_group_members")


def form_group(flavor, members):
    """Fills `members` as it goes, so that the caller can destroy them whatever happens."""
    name = uuid.uuid4()
    members.extend(Server(flavor) for _ in range(3))
    for member in members:
        member.options += group_options(member, members, name)
    on_each(members, start_member)
    bootstrap = "SET GLOBAL group_replication_bootstrap_group = "
    members[0].run(bootstrap + "ON", "START GROUP_REPLICATION", bootstrap + "OFF")
    wait_for(lambda: not members[0].value("SELECT @@super_read_only"), "the founder to be writable")
    members[0].create_accounts()
    for member in members[1:]:
        member.run("START GROUP_REPLICATION")
    wait_for(lambda: all(online_members(member) == 3 for member in members), "the group to form", timeout=120)


def wsrep(server, name):
    return server.value(f"SHOW GLOBAL STATUS LIKE 'wsrep_{name}'")


def galera_node(flavor, name, group_port, seed, options):
    provider_options = [
        f"gmcast.listen_addr=tcp://127.0.0.1:{group_port}",
        f"ist.recv_addr=127.0.0.1:{free_port()}",
        "gcache.size=16M",
    ]
    return Server(
        flavor,
        "--wsrep-on=ON",
        f"--wsrep-provider={GALERA_PROVIDER}",
        f"--wsrep-provider-options={';'.join(provider_options)}",
        f"--wsrep-cluster-address=gcomm://{seed}",
        f"--wsrep-node-name={name}",
        f"--wsrep-node-address=127.0.0.1:{group_port}",
        f"--wsrep-sst-receive-address=127.0.0.1:{free_port()}",
        "--wsrep-sst-method=rsync",
        "--binlog-format=ROW",
        "--innodb-autoinc-lock-mode=2",
        *options,
        env={"PATH": f"{EXTRAS}/usr/bin:{os.environ['PATH']}:/usr/sbin"},
    )


def form_galera(flavor, nodes, *options):
    """As form_group. The nodes are named ash, birch and cedar."""
    first_port = free_port()
    for name in ("ash", "birch", "cedar"):
        port, seed = (free_port(), f"127.0.0.1:{first_port}") if nodes else (first_port, "")
        nodes.append(galera_node(flavor, name, port, seed, options))
        nodes[-1].start()
        wait_for(lambda: all(wsrep(node, "local_state_comment") == "Synced" for node in nodes), f"{name} to join")
    nodes[0].create_accounts()
