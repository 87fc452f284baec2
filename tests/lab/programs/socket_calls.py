"""Checks of the socket calls, as a program. They hold for Linux's stack, and so must for a host's.

`serve` runs on the node `far`. With any other argument it runs the check of that name.
"""

import errno
import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

ECHO, SINK, CLOSED = ("far", 7), ("far", 9), ("far", 1)


class Server(socketserver.ThreadingTCPServer):
    address_family, request_queue_size = socket.AF_INET6, 128


def serve():
    def echo(connection, *_):
        while data := connection.recv(1 << 16):
            connection.sendall(data)

    def close_unread(connection, *_):
        connection.recv(1)
        connection.close()

    datagrams = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    datagrams.bind(("::", 7))
    for port, handler in ((9, close_unread), (7, echo)):
        threading.Thread(target=Server(("::", port), handler).serve_forever).start()
    while True:
        datagrams.sendto(*datagrams.recvfrom(1 << 16))


def error_of(call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        return error.errno


def round_trip(connection, data):
    def send():
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)

    threading.Thread(target=send).start()
    return connection.makefile("rb").read()


def check_both_ways_at_once_with_a_half_close():
    data = os.urandom(6_000_000)
    for family in (socket.AF_INET, socket.AF_INET6):
        with socket.socket(family) as connection:
            connection.connect(ECHO)
            assert round_trip(connection, data) == data


def check_a_reader_that_starts_when_both_windows_have_closed():
    data, sent = os.urandom(1 << 16), 0
    with socket.create_connection(ECHO) as connection:
        connection.setblocking(False)
        while select.select([], [connection], [], 0.3)[1]:
            sent += connection.send(data[:1001])
        connection.setblocking(True)
        assert len(round_trip(connection, data)) == sent + len(data)


def check_many_threads():
    def talk(number):
        with socket.create_connection(ECHO) as connection:
            return round_trip(connection, b"%d" % number * 1000)

    assert list(ThreadPoolExecutor(20).map(talk, range(200))) == [b"%d" % n * 1000 for n in range(200)]


def check_a_connect_that_does_not_block():
    def by_select(connection):
        return lambda seconds: select.select([], [connection], [], seconds)[1]

    def by_poll(connection):
        (poller := select.poll()).register(connection, select.POLLOUT)
        return lambda seconds: poller.poll(seconds * 1000)

    def by_epoll(connection):
        (poller := select.epoll()).register(connection, select.EPOLLOUT | select.EPOLLET)
        return poller.poll

    for watch in (by_select, by_poll, by_epoll):
        for to, outcome in ((ECHO, 0), (CLOSED, errno.ECONNREFUSED), (("silent", 7), None)):
            with socket.socket() as connection:
                connection.setblocking(False)
                is_writable = watch(connection)
                assert connection.connect_ex(to) == errno.EINPROGRESS
                if outcome is None:
                    assert not is_writable(0.05) and connection.connect_ex(to) == errno.EALREADY
                    continue
                assert (
                    is_writable(20) and connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == outcome
                )
                if not outcome:
                    assert error_of(connection.recv, 1) == errno.EAGAIN


def check_dup_fork_and_exec():
    with socket.create_connection(ECHO) as first:
        second = first.dup()
    if not (child := os.fork()):
        os._exit(second.send(b"child ") != 6)
    assert os.waitpid(child, 0)[1] == 0
    script = "import socket; s = socket.socket(fileno=0); s.send(b'%d %d' % (s.family, s.getpeername()[1]))"
    subprocess.run([sys.executable, "-c", script], stdin=second, check=True)
    assert round_trip(second, b"") == b"child %d 7" % second.family


def check_listening_and_loopback():
    listener = socket.create_server(("", 0))
    port = listener.getsockname()[1]
    assert error_of(socket.socket().bind, ("", port)) == errno.EADDRINUSE
    assert error_of(socket.socket().bind, ("far", 0)) == errno.EADDRNOTAVAIL
    listener.setblocking(False)
    assert error_of(listener.accept) == errno.EAGAIN
    for name in ("localhost", socket.gethostname()):
        client = socket.create_connection((socket.gethostbyname(name), port))
        assert select.select([listener], [], [], 20)[0]
        server, peer = listener.accept()
        assert (peer, server.getsockname()) == (client.getsockname(), client.getpeername())
        client.sendall(b"hello")
        client.close()
        assert server.makefile("rb").read() == b"hello"
    for _ in range(100):
        listener.close()
        assert error_of(socket.socket().connect, ("127.0.0.1", port)) == errno.ECONNREFUSED
        socket.create_server(("", port)).close()
        listener = socket.create_server(("", port))
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()


def check_errors():
    assert error_of(socket.create_connection, CLOSED) == errno.ECONNREFUSED
    assert error_of(socket.create_connection, ("192.0.2.1", 7)) == errno.ENETUNREACH
    assert error_of(socket.socket().getpeername) == errno.ENOTCONN
    with socket.create_connection(SINK) as connection:
        connection.sendall(b"unread")
        assert error_of(connection.recv, 1) == errno.ECONNRESET
        assert error_of(connection.send, b"more") == errno.EPIPE


def check_datagrams():
    for family, longest in ((socket.AF_INET, 20_000), (socket.AF_INET6, 1200)):
        own, far = socket.socket(family, socket.SOCK_DGRAM), socket.getaddrinfo(*ECHO, family)[0][4]
        own.settimeout(20)
        for data in (b"", b"short", os.urandom(longest)):
            assert own.sendto(data, far) == len(data)
            assert own.recv(3, socket.MSG_PEEK) == data[:3] and own.recvfrom(1 << 16) == (data, far)
        assert error_of(own.sendto, bytes(70_000), far) == errno.EMSGSIZE
        own.connect(far)
        own.setblocking(True)
        os.write(own.fileno(), b"plain")
        assert os.read(own.fileno(), 100) == b"plain"
        own.connect(CLOSED)
        own.send(b"nobody")
        assert error_of(own.recv, 1) == errno.ECONNREFUSED


def check_names():
    assert socket.gethostname() == "near" and socket.gethostbyaddr(socket.gethostbyname("far"))[0] == "far"
    assert socket.getnameinfo((socket.gethostbyname("r.eth1"), 7), socket.NI_NUMERICSERV) == ("r.eth1", "7")
    assert {entry[0] for entry in socket.getaddrinfo("far", 7)} == {socket.AF_INET, socket.AF_INET6}
    assert error_of(socket.getaddrinfo, "nonesuch", 7) in (socket.EAI_NONAME, socket.EAI_AGAIN)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
