package tree

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// As in ZooKeeper, a quota on the path P consists of two ordinary znodes under quotaPath + P. Clients write the
// limits to one of them. The tree maintains the totals of P's subtree in the other. Because the totals are
// ordinary znode data, snapshots need no special handling for quotas.
const (
	quotaPath  = "/zookeeper/quota"
	limitsName = "/zookeeper_limits"
	totalsName = "/zookeeper_stats"
)

func underQuotas(path string) bool { return strings.HasPrefix(path, quotaPath+"/") }

// isQuotaPart reports whether path is that of a limits znode or a totals znode.
func isQuotaPart(path string) bool {
	return underQuotas(path) && (strings.HasSuffix(path, limitsName) || strings.HasSuffix(path, totalsName))
}

func (t *DataTree) hasQuotas() bool { return t.storedExtra(t.nodes.get(t.quotaRoot)).numChildren > 0 }

// enclosingQuota returns the limits znode and the totals znode of the quota on path, or else on its nearest
// ancestor that has a quota. For a znode that does not exist, it returns the id none.
func (t *DataTree) enclosingQuota(path string) (limits, totals id) {
	if !t.hasQuotas() {
		return none, none
	}
	return t.nearestQuota(t.quotaDirectory(path))
}

// quotaDirectory returns the znode at quotaPath + path, or else its nearest ancestor that exists. It bisects the
// path, because looking up every prefix of a deep path would take quadratic time.
func (t *DataTree) quotaDirectory(path string) *node {
	t.pathScratch = append(append(t.pathScratch[:0], quotaPath...), path...)
	full := unsafe.String(&t.pathScratch[0], len(t.pathScratch))
	// Invariant: dir is the znode at full[:low], and no prefix that is longer than high exists.
	dir := t.quotaRoot
	low, high := len(quotaPath), len(full)
	for low < high {
		end := (low + high + 1) / 2
		restOfName, _, _ := strings.Cut(full[end:], "/")
		end += len(restOfName)
		if at := t.find(full[:end]); at != none {
			dir = at
			low = end
		} else {
			high = len(parentOf(full[:end]))
		}
	}
	return t.nodes.get(dir)
}

// nearestQuota returns the limits and totals znodes in dir, or else in its nearest ancestor that has limits. Limits
// directly under quotaPath do not count, because the root cannot have a quota.
func (t *DataTree) nearestQuota(dir *node) (limits, totals id) {
	top := t.branchOf(t.nodes.get(t.quotaRoot))
	at := t.branchOf(dir)
	if at == none {
		at = t.branchAbove(dir.path())
	}
	for at != top {
		b := t.branches.get(at)
		if b.limits != none {
			return b.limits, b.totals
		}
		at = b.up
	}
	return none, none
}

// parseQuota stores the numbers in a znode's data in quotaValues, if it is a limits znode or a totals znode. Parsing
// the data when it is written, and not when it is used, charges the time to the request that carried the data.
func (t *DataTree) parseQuota(at id) {
	n := t.nodes.get(at)
	if !isQuotaPart(n.path()) {
		return
	}
	text := n.data().String()
	if strings.HasSuffix(n.path(), limitsName) {
		t.quotaValues[at] = usage{quotaField(text, "countHardLimit", -1), quotaField(text, "byteHardLimit", -1)}
	} else {
		t.quotaValues[at] = usage{quotaField(text, "count", 0), quotaField(text, "bytes", 0)}
	}
}

// quotaField returns the value of key in text such as "count=-1,bytes=-1=;countHardLimit=2". If the key is missing
// or its value is not a number, it returns the given fallback.
func quotaField(text, key string, fallback int64) int64 {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		if value, ok := strings.CutPrefix(field, key+"="); ok {
			if n, err := strconv.ParseInt(strings.TrimSuffix(value, "="), 10, 64); err == nil {
				return n
			}
		}
	}
	return fallback
}

// checkQuota refuses a write that changes a total and leaves it above its hard limit.
func (t *DataTree) checkQuota(txn *Txn, path string, change usage) error {
	if !txn.EnforceQuotas {
		return nil
	}
	limits, totals := t.enclosingQuota(path)
	if totals == none {
		return nil
	}
	limit := t.quotaValues[limits]
	after := t.quotaValues[totals].plus(change)
	if change.count != 0 && limit.count >= 0 && after.count > limit.count {
		return fmt.Errorf("%w: %d znodes, and the limit is %d", ErrQuotaExceeded, after.count, limit.count)
	}
	if change.bytes != 0 && limit.bytes >= 0 && after.bytes > limit.bytes {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrQuotaExceeded, after.bytes, limit.bytes)
	}
	return nil
}

// updateQuota adds a change at path to the totals of the enclosing quota, if there is one.
func (t *DataTree) updateQuota(path string, change usage) {
	if change == (usage{}) {
		return
	}
	if _, totals := t.enclosingQuota(path); totals != none {
		t.recordUndo(SetData, totals, none, childHistory{})
		t.setTotals(totals, t.quotaValues[totals].plus(change))
	}
}

// refundQuotas subtracts all of a session's znodes from the totals of their quotas.
func (t *DataTree) refundQuotas(session int64) {
	if !t.hasQuotas() {
		return
	}
	refunds := map[id]usage{} // by totals znode
	for at := range t.groupsOf(session) {
		g := t.groups.get(at)
		dir := t.quotaDirectory(strings.TrimSuffix(t.nodes.get(g.parent).path(), "/"))
		rest := g.usage()
		for _, member := range t.membersWithDirectories(at, dir) {
			n := t.nodes.get(member)
			_, totals := t.enclosingQuota(n.path())
			refunds[totals] = refunds[totals].plus(n.usage())
			rest = rest.plus(n.usage().negated())
		}
		_, totals := t.nearestQuota(dir)
		refunds[totals] = refunds[totals].plus(rest)
	}
	for totals, refund := range refunds {
		if totals != none && refund.count > 0 {
			t.setTotals(totals, t.quotaValues[totals].plus(refund.negated()))
		}
	}
}

// membersWithDirectories returns the members of a group that may have quotas of their own, given the quotaDirectory of
// their parent. It visits either the members or the directory's children, whichever are fewer.
func (t *DataTree) membersWithDirectories(at id, dir *node) []id {
	g := t.groups.get(at)
	if dir.path()[len(quotaPath):] != strings.TrimSuffix(t.nodes.get(g.parent).path(), "/") {
		return nil
	}
	if g.count <= t.storedExtra(dir).numChildren {
		return slices.Collect(t.membersOf(g))
	}
	var paths []string
	for child := range t.children(dir) {
		paths = append(paths, child.path()[len(quotaPath):])
	}
	return t.membersAt(at, paths)
}

// initTotals does nothing unless the new znode at path is the totals znode of a quota. In that case it stores
// the usage of the subtree that the quota covers in the znode.
func (t *DataTree) initTotals(at id, path string) {
	below, inQuotas := strings.CutPrefix(path, quotaPath)
	covered, isTotals := strings.CutSuffix(below, totalsName)
	if !inQuotas || !isTotals || !strings.HasPrefix(covered, "/") {
		return
	}
	var sum usage
	if top := t.find(covered); top != none {
		sum = t.subtreeUsage(t.nodes.get(top))
	}
	t.setTotals(at, sum)
}

// setTotals writes u to a totals znode. It changes no version or zxid, and fires no watch.
func (t *DataTree) setTotals(at id, u usage) {
	text := strconv.AppendInt(append(make([]byte, 0, 64), "count="...), u.count, 10)
	text = strconv.AppendInt(append(text, ",bytes="...), u.bytes, 10)
	n := t.beginEdit(at)
	t.resize(n, len(text))
	n.setContent(n.path(), text)
	t.endEdit(at, n)
	t.quotaValues[at] = u
}
