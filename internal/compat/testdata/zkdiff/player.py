"""Plays requests against both servers in lock step."""

import collections
import struct

from side import Connection
from wire import Abort, FIXED_XIDS, LONG, OPCODES, Reader, Reply, NOT_ON_TREE, WRITES, encode, unordered


class Session:
    """One client: a connection to each server, and the watches it believes it has."""

    def __init__(self, user, credentials):
        self.user, self.first_credentials = user, credentials
        self.conns = None
        self.generation = 0
        self.reset()

    def reset(self):
        self.generation += 1
        self.name = "%s.%d" % (self.user, self.generation)
        self.keys = [(0, bytes(16))] * 2  # (session id, password) on A and B
        self.credentials = list(self.first_credentials)
        self.xid = 0
        self.last_request = 0
        self.ephemerals = set()
        self.data, self.exist, self.child = set(), set(), set()  # may include watches whose events are still unread
        self.persistent = {}                                     # path -> mode

    def watches_once(self, path):
        return path in self.data or path in self.exist or path in self.child

    def watches(self, path):
        return path in self.persistent or self.watches_once(path)

    def forget(self, path, data, child):
        if data:
            self.data.discard(path)
            self.exist.discard(path)
        if child:
            self.child.discard(path)


def clip(value, limit=700):
    text = value if isinstance(value, str) else repr(value)
    return text if len(text) <= limit else text[:limit] + "... (%d characters)" % len(text)


def describe(name, fields):
    def show(key, value):
        if key == "ops":
            return "[" + "; ".join(describe(*op) for op in value) + "]"
        return clip(repr(value), 40 if key == "data" else 200)
    return " ".join([name] + ["%s=%s" % (key, show(key, value)) for key, value in fields.items()])


class Player:
    """Sends each request to both servers and compares what comes back."""

    def __init__(self, sides, show, trace):
        self.sides, self.show, self.trace = sides, show, trace
        self.ops = self.requests = self.differences = 0
        self.doing = "startup"
        self.writes = collections.deque(maxlen=300)  # recent successful writes, shown when events differ
        self.seen = collections.Counter()

    def report(self, lines):
        self.differences += 1
        if self.differences <= self.show:
            print("difference %d, at op %d: %s" % (self.differences, self.ops, self.current()))
            print("\n".join("  " + line for line in lines), flush=True)

    def current(self):
        if isinstance(self.doing, str):
            return self.doing
        number, session, name, fields = self.doing
        return "request %d, session %s: %s" % (number, session, describe(name, fields))

    def compare(self, what, a, b):
        if a != b:
            self.report(["%s A: %s" % (what, clip(a)), "%s B: %s" % (what, clip(b))])

    def compare_replies(self, session, a, b):
        if a == b:
            return
        lines = []
        for what, x, y in zip(Reply._fields, a, b):
            if x != y and not (what == "payload" and a.err != b.err):
                lines += ["%-7s A: %s" % (what, clip(x)), "%-7s B: %s" % (what, clip(y))]
        if a.events != b.events:
            lines.append("the events come from this request or from writes since the session's last one:")
            since = [w for w in self.writes if w[0] > session.last_request]
            lines += ["  request %d, session %s: %s" % (n, who, clip(describe(name, fields), 300))
                      for n, who, name, fields in since[-12:]]
        self.report(lines)

    def pipeline(self, session, requests, either=(), any_event_order=False):
        """Sends the requests back to back; returns A's replies."""
        batch = []
        for name, fields in requests:
            self.requests += 1
            session.xid += 1
            batch.append((self.requests, FIXED_XIDS.get(name, session.xid), name, fields))
        self.doing = (batch[0][0], session.name) + batch[0][2:]
        for conn in session.conns:
            conn.send(*[struct.pack(">ii", xid, OPCODES[name]) + encode(fields, conn.side)
                        for _, xid, name, fields in batch])
        replies = []
        for number, xid, name, fields in batch:
            self.doing = (number, session.name, name, fields)
            a, b = [conn.reply(number, xid, name, fields) for conn in session.conns]
            if any_event_order:
                a, b = [r._replace(events=unordered(r.events)) for r in (a, b)]
            if a.err != b.err and a.err in either and b.err in either:
                b = b._replace(err=a.err, payload=a.payload)
            if self.trace:
                print("%s -> %s" % (self.current(), clip(a)))
            self.compare_replies(session, a, b)
            if name not in NOT_ON_TREE:
                session.last_request = number
            if a.err == "OK" and name in WRITES + ("multi", "closeSession"):
                self.writes.append(self.doing)
            self.seen[name, a.err] += 1
            self.seen.update(("event", event[0]) for event in a.events)
            replies.append(a)
        return replies

    def connect(self, session, keys, timeout, read_only, what, zxid_ahead=0):
        """Handshakes with both servers; returns the connections and the keys granted."""
        self.doing = "session %s: connect (%s) timeOut=%d readOnly=%r" % (session.name, what, timeout, read_only)
        conns, answers, granted = [], [], []
        for side, (session_id, password) in zip(self.sides, keys):
            conn = Connection(side)
            zxid = (side.zxid_at(session.last_request) if session_id else 0) + zxid_ahead
            frame = conn.handshake(zxid, timeout, session_id, password, read_only, eof_ok=True)
            conns.append(conn)
            if frame is None:
                answers.append("closed without a reply")
                continue
            r = Reader(frame)
            try:
                version, negotiated, new_id, new_password = r.int(), r.int(), r.take(LONG)[0], r.buffer()
            except struct.error:
                raise Abort("%s sent a malformed handshake: %s" % (side.label, frame[:80].hex()))
            kind = "zero" if not new_id else "same" if new_id == session_id else \
                "reused" if new_id in side.owners else "new"
            answers.append({"protocolVersion": version, "timeOut": negotiated, "sessionId": kind,
                            "password length": len(new_password or b""), "tail": r.rest()})
            if new_id:
                side.owners.setdefault(new_id, session.name)
                granted.append((new_id, new_password))
        self.compare("handshake", *answers)
        self.seen["connect", what] += 1
        return conns, granted

    def expect_close(self, conns):
        self.compare("frames before the close", *[conn.until_closed() for conn in conns])
