"""One of the two servers, and a connection to it."""

import bisect
import socket
import struct
import time

from wire import (Abort, EVENTS, INT, REPLY_HEADER, Reader, Reply, STAT, Stat, NOT_ON_TREE, WRITES, decode, error_name,
                  put_buffer)

REPLY_TIMEOUT = 30  # seconds


class Side:
    """One server, and what is needed to normalise its answers."""

    def __init__(self, label, port):
        self.label, self.port = label, port
        self.zxids, self.requests = [0], [0]  # each new header zxid, and the request that saw it
        self.times = {}                       # zxid -> time of that transaction
        self.owners = {0: 0}                  # session id -> name
        self.started = time.time()

    def zxid_at(self, request):
        return self.zxids[bisect.bisect_right(self.requests, request) - 1]

    def zxid_label(self, zxid):
        if zxid <= 0:
            return zxid
        i = bisect.bisect_left(self.zxids, zxid)
        return "@%d" % self.requests[i] if i < len(self.zxids) else "beyond the reply header's zxid"

    def time_label(self, ms, zxid):
        if ms == 0:
            return 0
        if not self.started - 60 < ms / 1000 < time.time() + 60:
            return "not near now"
        return "t" if self.times.setdefault(zxid, ms) == ms else "a second time for this zxid"

    def stat(self, r):
        czxid, mzxid, ctime, mtime, version, cversion, aversion, owner, size, children, pzxid = r.take(STAT)
        return Stat(self.zxid_label(czxid), self.zxid_label(mzxid),
                    self.time_label(ctime, czxid), self.time_label(mtime, mzxid),
                    version, cversion, aversion, self.owners.get(owner, hex(owner)),
                    size, children, self.zxid_label(pzxid))


class Connection:
    def __init__(self, side):
        self.side, self.pending, self.events = side, b"", []
        try:
            self.sock = socket.create_connection(("127.0.0.1", side.port), REPLY_TIMEOUT)
        except OSError as e:
            raise Abort("%s: connect: %s" % (side.label, e))
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.sock.close()

    def send(self, *frames):
        try:
            self.sock.sendall(b"".join(INT.pack(len(f)) + f for f in frames))
        except OSError as e:
            raise Abort("%s: send: %s" % (self.side.label, e))

    def frame(self, eof_ok=False):
        while True:
            if len(self.pending) >= 4:
                end = 4 + INT.unpack_from(self.pending)[0]
                if end < 4:
                    raise Abort("%s sent a negative frame length" % self.side.label)
                if len(self.pending) >= end:
                    frame, self.pending = self.pending[4:end], self.pending[end:]
                    return frame
            try:
                chunk = self.sock.recv(1 << 16)
            except socket.timeout:
                raise Abort("%s: timed out waiting for %s" % (
                    self.side.label, "the server to close the connection" if eof_ok else "a reply"))
            except ConnectionError:
                chunk = b""
            if not chunk:
                if eof_ok:
                    return None
                raise Abort("%s closed the connection" % self.side.label)
            self.pending += chunk

    def handshake(self, zxid, timeout, session_id, password, read_only, eof_ok=False):
        self.send(struct.pack(">iqiq", 0, zxid, timeout, session_id) + put_buffer(password) + read_only)
        return self.frame(eof_ok)

    def until_closed(self):
        """Waits for the server to close; returns what it sent before that."""
        with self:
            return list(iter(lambda: self.frame(eof_ok=True), None))

    def reply(self, number, xid, name, fields):
        side, faults = self.side, []
        while True:
            r = Reader(self.frame())
            try:
                got_xid, zxid, err = r.take(REPLY_HEADER)
                if got_xid != -1:
                    break
                kind, state, path = r.int(), r.int(), r.string()
            except struct.error:
                raise Abort("%s sent a malformed frame: %s" % (side.label, r.frame[:80].hex()))
            event = (EVENTS.get(kind, kind), path)
            if (state, err, r.rest()) != (3, 0, b""):
                event += ("state %d, err %d, %d extra bytes" % (state, err, len(r.rest())),)
            self.events.append(event)
        if got_xid != xid:
            raise Abort("%s answered xid %d where %d was expected" % (side.label, got_xid, xid))
        if name not in ("auth", "unknownOpcode"):  # those two carry no real zxid
            if zxid > side.zxids[-1]:
                side.zxids.append(zxid)
                side.requests.append(number)
            elif zxid < side.zxids[-1]:
                faults.append("header zxid went back")
            elif name in WRITES and err == 0:
                faults.append("header zxid did not advance")
        try:
            payload = decode(name, fields, r, side) if err == 0 else None
            if r.rest():
                faults.append("%d bytes after the reply" % len(r.rest()))
        except struct.error:
            payload = None
            faults.append("truncated reply: " + r.frame[16:96].hex())
        events = []
        if name not in NOT_ON_TREE:
            events, self.events = self.events, []
        return Reply(error_name(err), payload, events, faults)
