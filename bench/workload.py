"""sysbench against a test server, and what a process costs."""

import re
import subprocess
from pathlib import Path


def sysbench_command(server, test, *options):
    return [
        "sysbench",
        test,
        "--db-driver=mysql",
        f"--mysql-socket={server.socket}",
        "--mysql-user=app",
        "--mysql-db=shop",
        "--table-size=20000",
        "--db-ps-mode=disable",
        *options,
    ]


def prepare(server):
    subprocess.run(sysbench_command(server, "oltp_read_write", "prepare"), check=True, capture_output=True)


def run(server, test, seconds, threads, rate=0):
    """Return the number of statements, and their rate. `rate` limits transactions a second."""
    options = [f"--time={seconds}", f"--threads={threads}", f"--rate={rate}", "--rand-type=uniform", "run"]
    output = subprocess.run(sysbench_command(server, test, *options), check=True, capture_output=True, text=True).stdout
    total, per_second = re.search(r"queries: +(\d+) +\(([\d.]+) per sec", output).groups()
    return int(total), float(per_second)


def memory_mb(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def report(**figures):
    print("\n" + "\n".join(f"  {name.replace('_', ' ')}: {value}" for name, value in figures.items()))
