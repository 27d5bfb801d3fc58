"""Random paths, data, ACLs and requests."""

import random

from wire import digest

OPEN = [(31, "world", "anyone")]
ALICE, BOB, CAROL = "alice:wonder", "bob:build:er", "carol:s\u00e9same"
NAMES = ["a", "b", "c", "ab", "\u00e9\u4e16", "x y", "..."]
BAD_PATHS = ["a", "a/b", "//", "//a", "/a/", "/a//b", "/.", "/..", "/a/.", "/a/..", "/a/./b", "/a\0", "/a/\0",
             "/\1", "/a/\x1f", "/\x7f", "/\u009f", "/\ue000", "/\ufff0", "/\U0001f600"]
SYSTEM_PATHS = ["/", "/zookeeper", "/zookeeper/quota", "/zookeeper/config"]
GOOD_IDS = [("world", "anyone"), ("auth", ""), ("auth", "ignored"), ("digest", digest(ALICE)),
            ("digest", digest(BOB)), ("digest", digest(CAROL)), ("digest", "alice:wrong"), ("ip", "127.0.0.1"),
            ("ip", "127.0.0.0/8"), ("ip", "127.128.0.0/9"), ("ip", "10.1.2.3"), ("ip", "0.0.0.0/0")]
BAD_IDS = [("world", "nobody"), ("world", ""), ("digest", "alice"), ("digest", "a:b:c"), ("digest", "a:"),
           ("ip", "1.2.3"), ("ip", "1.2.3.256"), ("ip", "1.2.3.4/33"), ("ip", "host"), ("super", ""),
           ("nosuch", "x"), ("", "")]
DAY = 86400 * 1000


def join(parent, name):
    return parent.rstrip("/") + "/" + name


def is_container(path):
    return path.endswith("/box")


class RandomInputs:
    def __init__(self, seed):
        self.rnd = random.Random(seed)
        self.nodes = {}  # path -> [version, aversion], as A reported them

    def chance(self, p):
        return self.rnd.random() < p

    def known_path(self):
        return self.rnd.choice(list(self.nodes)) if self.nodes else "/a"

    def parent_path(self):
        path = "/" if self.chance(0.2) else self.known_path()
        return "/" if is_container(path) or path.count("/") > 3 else path

    def new_path(self):
        return join(self.parent_path(), self.rnd.choice(NAMES[:3] if self.chance(0.85) else NAMES))

    def good_path(self):
        roll = self.rnd.random()
        return self.known_path() if roll < 0.75 else self.new_path() if roll < 0.96 else "/"

    def read_path(self):
        roll = self.rnd.random()
        return self.good_path() if roll < 0.93 else self.rnd.choice(BAD_PATHS if roll < 0.97 else SYSTEM_PATHS)

    def write_path(self):
        return self.good_path() if self.chance(0.96) else self.rnd.choice(BAD_PATHS + [""])

    def data(self):
        roll = self.rnd.random()
        if roll < 0.2:
            return None if roll < 0.1 else b""
        size = 70000 if roll > 0.997 else self.rnd.randint(1, 12)
        return self.rnd.getrandbits(8 * size).to_bytes(size, "big")

    def acl(self, p_open=0.72, in_multi=False):
        if self.chance(p_open):
            return OPEN
        # An entry with a null string is sent only alone. Next to a similar entry it makes Java's equals() throw.
        if self.chance(0.12):
            return self.rnd.choice([[] if in_multi else None, [], [(31, None, "x")]] + [[(31, "auth", None)]] * 2)
        acl = [(self.rnd.choice([1, 15]), "world", "anyone")] if self.chance(0.3) else []
        for _ in range(self.rnd.randint(1, 3)):
            perms = self.rnd.choice([31, 31, 1, 15, 16, 0, 63, self.rnd.randrange(32), self.rnd.randrange(32)])
            acl.append((perms,) + self.rnd.choice(BAD_IDS if self.chance(0.07) else GOOD_IDS))
        return acl + acl[:1] if self.chance(0.1) else acl

    def version(self, path, which=0):
        roll, known = self.rnd.random(), self.nodes.get(path, (0, 0))[which]
        return -1 if roll < 0.5 else known if roll < 0.88 else self.rnd.choice([known + 1, known - 1, -2, 2**31 - 1])

    def create_request(self, in_multi):
        flags = self.rnd.choice([0] * 12 + [1, 1, 1, 2, 3, 5, 5, 6])
        roll = self.rnd.random()
        path = self.new_path()
        if roll < 0.05:
            path = self.rnd.choice(BAD_PATHS + ["", "/", "/zookeeper"])
        elif roll < 0.1:
            path += "/a"
        elif roll < 0.4 and flags in (2, 3, 6):
            path = join(self.parent_path(), "")
        fields = {"path": path, "data": self.data(), "acl": self.acl(in_multi=in_multi), "flags": flags}
        if flags >= 5:
            fields["ttl"] = self.rnd.choice([DAY, DAY, DAY, DAY, 2**40 - 1, 2**40, 0, -1])
            if not in_multi and self.chance(0.05):
                fields.update(flags=0, ttl=DAY)
            return "createTTL", fields
        if not in_multi and self.chance(0.02):
            fields["flags"] = self.rnd.choice([-1, 5, 6, 7, 100])
        return self.rnd.choice(["create", "create2"]), fields

    def write_request(self, in_multi=False):
        roll = self.rnd.random()
        if roll < (0.5 if len(self.nodes) < 30 else 0.25):
            return self.create_request(in_multi)
        path = self.write_path()
        if roll < 0.75:
            if self.chance(0.02):
                path = self.rnd.choice(SYSTEM_PATHS)
            return "delete", {"path": path, "version": self.version(path)}
        return "setData", {"path": path, "data": self.data(), "version": self.version(path)}

    def read_request(self, session):
        name = self.rnd.choice(["getData", "getData", "getChildren", "getChildren2"])
        path = self.read_path()
        return name, {"path": path, "watch": self.chance(0.6) and path not in session.persistent}

    def watched_path(self, session):
        mine = sorted(session.data | session.exist | session.child | set(session.persistent))
        mine = [path for path in mine if path not in BAD_PATHS]
        return self.rnd.choice(mine) if mine and self.chance(0.7) else self.good_path()

    def watcher_type(self, session, path):
        return 3 if path in session.persistent else self.rnd.randint(1, 3)
