"""Encodes requests, and decodes replies into values that can be compared."""

import base64
import collections
import hashlib
import struct

OPCODES = {
    "create": 1, "delete": 2, "exists": 3, "getData": 4, "setData": 5, "getACL": 6,
    "setACL": 7, "getChildren": 8, "sync": 9, "ping": 11, "getChildren2": 12, "check": 13,
    "multi": 14, "create2": 15, "checkWatches": 17, "removeWatches": 18,
    "createContainer": 19, "createTTL": 21, "multiRead": 22, "auth": 100, "setWatches": 101,
    "getEphemerals": 103, "getAllChildrenNumber": 104, "setWatches2": 105, "addWatch": 106,
    "whoAmI": 107, "closeSession": -11, "unknownOpcode": 99,
}
OPNAMES = {code: name for name, code in OPCODES.items()}
FIXED_XIDS = {"ping": -2, "auth": -4, "setWatches": -8, "setWatches2": -8}
CREATES = ("create", "create2", "createContainer", "createTTL")
WRITES = CREATES + ("delete", "setData", "setACL")
NOT_ON_TREE = ("ping", "auth", "whoAmI")  # answered without reading the tree, so not ordered with events
ERRORS = {
    0: "OK", -2: "RuntimeInconsistency", -5: "MarshallingError", -6: "Unimplemented",
    -8: "BadArguments", -101: "NoNode", -102: "NoAuth", -103: "BadVersion",
    -108: "NoChildrenForEphemerals", -110: "NodeExists", -111: "NotEmpty",
    -112: "SessionExpired", -114: "InvalidACL", -115: "AuthFailed", -121: "NoWatcher",
}
EVENTS = {1: "NodeCreated", 2: "NodeDeleted", 3: "NodeDataChanged", 4: "NodeChildrenChanged"}

Stat = collections.namedtuple(
    "Stat", "czxid mzxid ctime mtime version cversion aversion ephemeralOwner dataLength numChildren pzxid")
Reply = collections.namedtuple("Reply", "err payload events faults")


class Abort(Exception):
    """The run cannot continue: a server has disconnected, timed out or sent a malformed reply."""


def digest(credential):
    sha = base64.b64encode(hashlib.sha1(credential.encode()).digest()).decode()
    return credential.split(":")[0] + ":" + sha


def error_name(code):
    return ERRORS.get(code) or "error %d" % code


INT, LONG = struct.Struct(">i"), struct.Struct(">q")
REPLY_HEADER, MULTI_HEADER = struct.Struct(">iqi"), struct.Struct(">i?i")
STAT = struct.Struct(">qqqqiiiqiiq")


def put_buffer(value):
    if value is None:
        return INT.pack(-1)
    if isinstance(value, str):
        value = value.encode()
    return INT.pack(len(value)) + value


def put_vector(items, put):
    return INT.pack(-1) if items is None else INT.pack(len(items)) + b"".join(map(put, items))


def put_acl(entry):
    return INT.pack(entry[0]) + put_buffer(entry[1]) + put_buffer(entry[2])


def encode(fields, side):
    """A request is (name, {field: value}), the fields in wire order."""
    out = []
    for key, value in fields.items():
        if key in ("path", "data", "scheme"):
            out.append(put_buffer(value))
        elif key == "watch":
            out.append(b"\1" if value else b"\0")
        elif key == "acl":
            out.append(put_vector(value, put_acl))
        elif key == "ttl":
            out.append(LONG.pack(value))
        elif key == "zxidAtRequest":
            out.append(LONG.pack(side.zxid_at(value)))
        elif key == "ops":
            out += [MULTI_HEADER.pack(OPCODES[name], False, -1) + encode(sub, side) for name, sub in value]
            out.append(MULTI_HEADER.pack(-1, True, -1))
        elif key.endswith("Watches"):
            out.append(put_vector(value, put_buffer))
        else:
            out.append(INT.pack(value))
    return b"".join(out)


class Reader:
    def __init__(self, frame):
        self.frame, self.pos = frame, 0

    def take(self, layout):
        values = layout.unpack_from(self.frame, self.pos)
        self.pos += layout.size
        return values

    def int(self):
        return self.take(INT)[0]

    def buffer(self):
        size = self.int()
        if size == -1:
            return None
        if size < 0 or self.pos + size > len(self.frame):
            raise struct.error("buffer length %d" % size)
        self.pos += size
        return self.frame[self.pos - size:self.pos]

    def string(self):
        raw = self.buffer()
        return None if raw is None else raw.decode(errors="replace")

    def vector(self, item):
        count = self.int()
        return None if count == -1 else [item() for _ in range(count)]

    def rest(self):
        return self.frame[self.pos:]


def unordered(items):
    return items and sorted(items, key=repr)


def normalise_acl(acl):
    """Sorts each run of digest entries with equal perms: `auth` expands in any order."""
    runs = []
    for entry in acl or ():
        if runs and entry[1] == "digest" and runs[-1][-1][:2] == entry[:2]:
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return acl and [entry for run in runs for entry in unordered(run)]


def decode(name, fields, r, side):
    """The normalised body of a successful reply."""
    if name in ("create", "sync"):
        return r.string()
    if name in CREATES:
        return r.string(), side.stat(r)
    if name in ("exists", "setData", "setACL"):
        return side.stat(r)
    if name == "getData":
        return r.buffer(), side.stat(r)
    if name == "getACL":
        return normalise_acl(r.vector(lambda: (r.int(), r.string(), r.string()))), side.stat(r)
    if name in ("getChildren", "getEphemerals"):
        return unordered(r.vector(r.string))
    if name == "getChildren2":
        return unordered(r.vector(r.string)), side.stat(r)
    if name in ("getAllChildrenNumber", "addWatch"):
        return r.int()
    if name == "whoAmI":
        return unordered(r.vector(lambda: (r.string(), r.string())))
    if name in ("multi", "multiRead"):
        return decode_multi(fields["ops"], r, side)
    return None


def decode_multi(ops, r, side):
    results = []
    while True:
        kind, done, err = r.take(MULTI_HEADER)
        if done:
            return results if (kind, err) == (-1, -1) else results + [("end", (kind, err), None)]
        if kind == -1:
            results.append(("error", error_name(err), error_name(r.int())))
            continue
        name = OPNAMES.get(kind, "type %d" % kind)
        body = decode(name, {"ops": ()}, r, side)
        if name == "create2" and len(results) < len(ops) and ops[len(results)][0] == "create2":
            name, body = "create", body[0]
        results.append((name, error_name(err), body))
