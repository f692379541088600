"""Plays cloud-sql-proxy: FOLDER SERVER_PORT [flags] --address A --port N INSTANCE.

Each start is a line of FOLDER/starts. Like the real one it listens before it can reach the instance: while FOLDER/hold
exists it drops every connection, counting them in FOLDER/dropped. While FOLDER/fail exists it exits at once.
"""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

from forwarder import Forwarder


def main(folder, server_port, *arguments):
    with open(f"{folder}/starts", "a") as starts:
        start = {"pid": os.getpid(), "parent": os.getppid(), "time": time.monotonic(), "arguments": arguments}
        print(json.dumps(start), file=starts)
    if Path(folder, "fail").exists():
        sys.exit(1)
    port = int(arguments[arguments.index("--port") + 1])
    with socket.create_server(("127.0.0.1", port)) as listener:
        while Path(folder, "hold").exists():
            listener.accept()[0].close()
            with open(f"{folder}/dropped", "a") as dropped:
                print(file=dropped)
    Forwarder(int(server_port), port)
    signal.pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
