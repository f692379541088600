"""A TCP relay on loopback in front of a test server. It keeps what clients send, and can swap their statements."""

import collections
import contextlib
import socket
import threading
import time

COM_QUERY = b"\x03"


class Forwarder:
    """`swaps` maps the end of a statement to the statement that the server gets instead; it needs plain text."""

    def __init__(self, server_port, port=0, swaps=None, answer_pause=0):
        self.server_port = server_port
        self.swaps = swaps
        self.answer_pause = answer_pause  # after every 2 kB
        self.sent = bytearray()
        self.fault = None  # "cut" or "swallow": what becomes of the second half of a large answer, and all after it
        self.listener = socket.create_server(("127.0.0.1", port))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[self.listener.accept()[0]], daemon=True).start()

    def serve(self, client):
        with client, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.server_port)) as server:
            for link in (client, server):
                link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=relay, args=[self.answers(server), client], daemon=True)
            answers.start()
            relay(self.requests(client), server)
            answers.join()

    def requests(self, client):
        for request in map(self.swapped, packets(client)) if self.swaps is not None else chunks(client):
            self.sent += request
            yield request

    def answers(self, server):
        pieces = chunks(server, 2048 if self.answer_pause else 65536)
        for piece in pieces:
            fault = self.fault if len(piece) > 500 else None
            yield piece[: len(piece) // 2] if fault else piece
            if fault == "swallow":
                collections.deque(pieces, maxlen=0)
            if fault:
                return
            time.sleep(self.answer_pause)

    def swapped(self, packet):
        if packet[4:5] != COM_QUERY:
            return packet
        body = COM_QUERY + b";".join(map(self.swapped_statement, packet[5:].split(b";")))
        return len(body).to_bytes(3, "little") + packet[3:4] + body

    def swapped_statement(self, statement):
        return next((new.encode() for end, new in self.swaps.items() if statement.endswith(end.encode())), statement)


def chunks(link, size=65536):
    return iter(lambda: link.recv(size), b"")


def packets(link):
    with link.makefile("rb") as stream:
        yield from split_packets(stream)


def split_packets(stream):
    while header := stream.read(4):
        yield header + stream.read(int.from_bytes(header[:3], "little"))


def relay(pieces, target):
    with contextlib.suppress(OSError):
        for piece in pieces:
            target.sendall(piece)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
