"""The names of the `web` workload's hosts, and a DNS server for them."""

import re
import socket
import struct
import threading

HEADER_BYTES, TYPE_A, NO_SUCH_NAME = 12, 1, 3
QUESTION = re.compile(rb"\x03www.site(\d+)\x04test\x00", re.DOTALL | re.IGNORECASE)


def name_of(host: int) -> str:
    return f"www.site{host}.test"


def address_of(host: int) -> str:
    return f"127.5.{host // 250}.{host % 250 + 1}"


def reply_to(query: bytes) -> bytes:
    """Each host has an IPv4 address, and no record of any other type."""
    question = query[HEADER_BYTES : query.index(0, HEADER_BYTES) + 5]
    known, answer = QUESTION.match(question), b""
    if known and int.from_bytes(question[-4:-2]) == TYPE_A:
        # The record's name is a pointer to the question's.
        answer = struct.pack("!HHHIH", 0xC000 | HEADER_BYTES, TYPE_A, 1, 300, 4)
        answer += socket.inet_aton(address_of(int(known[1])))
    flags = 0x8180 if known else 0x8180 | NO_SUCH_NAME
    return query[:2] + struct.pack("!HHHHH", flags, 1, bool(answer), 0, 0) + question + answer


def serve_names() -> None:
    """Answers on port 53 of loopback, from a thread of this process."""
    # A crawler may ask for every name at once. One socket's buffer holds only a few hundred queries, and a lost one
    # would cost seconds.
    for _ in range(32):
        server = socket.socket(type=socket.SOCK_DGRAM)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        server.bind(("127.0.0.1", 53))
        threading.Thread(target=answer_queries, args=[server], daemon=True).start()


def answer_queries(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(4096)
        server.sendto(reply_to(query), client)
