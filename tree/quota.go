package tree

import (
	"fmt"
	"strconv"
	"strings"
)

// As in ZooKeeper, a quota on the path P consists of two ordinary znodes under quotaPath + P. Clients write the
// limits to one of them. The tree maintains the totals of P's subtree in the other. Because the totals are
// ordinary znode data, snapshots and undo need no special handling for quotas.
const (
	quotaPath  = "/zookeeper/quota"
	limitsName = "/zookeeper_limits"
	totalsName = "/zookeeper_stats"
)

// usage is a number of znodes and the total size of their data, or a change in those two numbers.
type usage struct{ count, bytes int64 }

// enclosingQuota returns the limits znode and the totals znode of the quota on path, or else on its nearest
// ancestor that has a quota. For a znode that does not exist, it returns the id none.
func (t *DataTree) enclosingQuota(path string) (limits, totals id) {
	if t.storedExtra(t.nodes.get(t.quotaRoot)).numChildren == 0 {
		return none, none
	}
	for end := 1; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		dir := quotaPath + path[:end]
		if t.find(dir) == none {
			break
		}
		if at := t.find(dir + limitsName); at != none {
			limits = at
			totals = t.find(dir + totalsName)
		}
	}
	return limits, totals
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

// totalsWith returns the usage that a totals znode records, plus change.
func (t *DataTree) totalsWith(totals id, change usage) usage {
	text := t.nodes.get(totals).data().String()
	return usage{quotaField(text, "count", 0) + change.count, quotaField(text, "bytes", 0) + change.bytes}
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
	text := t.nodes.get(limits).data().String()
	after := t.totalsWith(totals, change)
	if limit := quotaField(text, "countHardLimit", -1); change.count != 0 && limit >= 0 && after.count > limit {
		return fmt.Errorf("%w: %d znodes, and the limit is %d", ErrQuotaExceeded, after.count, limit)
	}
	if limit := quotaField(text, "byteHardLimit", -1); change.bytes != 0 && limit >= 0 && after.bytes > limit {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrQuotaExceeded, after.bytes, limit)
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
		t.setTotals(totals, t.totalsWith(totals, change))
	}
}

// initTotals does nothing unless the new znode at path is the totals znode of a quota. In that case it counts
// the subtree that the quota covers, and stores the result in the znode.
func (t *DataTree) initTotals(at id, path string) {
	below, inQuotas := strings.CutPrefix(path, quotaPath)
	covered, isTotals := strings.CutSuffix(below, totalsName)
	if !inQuotas || !isTotals || !strings.HasPrefix(covered, "/") {
		return
	}
	var sum usage
	if top := t.find(covered); top != none {
		for n := range t.subtree(t.nodes.get(top)) {
			sum.count++
			sum.bytes += int64(n.data().Len())
		}
	}
	t.setTotals(at, sum)
}

// setTotals writes u to a totals znode. It changes no version or zxid, and fires no watch.
func (t *DataTree) setTotals(at id, u usage) {
	n := t.beginEdit(at)
	n.setContent(n.path(), fmt.Appendf(nil, "count=%d,bytes=%d", u.count, u.bytes))
	t.endEdit(at, n)
}
