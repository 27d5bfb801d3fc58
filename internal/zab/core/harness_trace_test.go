package core_test

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/zooid/zooid/internal/zab/core"
)

// A tracer prints a line for each event. It prints only the fields that a reader needs, so that adding a field to
// a message changes no script. A nil tracer does nothing.
type tracer struct {
	out io.Writer
	// heartbeats holds the text of the last heartbeat that was printed, by sender and receiver.
	heartbeats [maxID + 1][maxID + 1]string
}

func (t *tracer) printf(format string, args ...any) {
	if t != nil {
		fmt.Fprintf(t.out, format+"\n", args...)
	}
}

func (t *tracer) connected(a, b int) {
	if t == nil {
		return
	}
	t.heartbeats[a][b] = ""
	t.heartbeats[b][a] = ""
	t.printf("%d and %d connect", a, b)
}

// message prints a received message, unless it is a heartbeat with the same text as the previous one.
func (t *tracer) message(from, to int, m core.Message) {
	if t == nil {
		return
	}
	text := describeMessage(m)
	if _, ok := m.Body.(*core.Heartbeat); ok {
		if text == t.heartbeats[from][to] {
			return
		}
		t.heartbeats[from][to] = text
	}
	t.printf("%d->%d %s", from, to, text)
}

func (t *tracer) job(id int, job core.Job) {
	if t == nil {
		return
	}
	switch job.Kind {
	case core.Append:
		t.printf("%d stores %s", id, describeRecords(job.Records))
	case core.Truncate:
		t.printf("%d truncates its log to %s", id, job.Zxid)
	case core.SaveEpochs:
		t.printf("%d stores accepted=%d current=%d", id, job.Epochs.Accepted, job.Epochs.Current)
	}
}

func (t *tracer) delivery(id int, d core.Delivery, records []core.Record) {
	if t == nil {
		return
	}
	for _, notice := range d.Notices {
		if notice.Detail == "" {
			t.printf("%d reports: %s", id, notice.Event)
		} else {
			t.printf("%d reports: %s (%s)", id, notice.Event, notice.Detail)
		}
	}
	for _, a := range d.Answers {
		if a.ID != 0 {
			t.printf("%d passes barrier %d", id, a.ID)
		}
	}
	if d.Restore != 0 {
		t.printf("%d restores the snapshot at %s", id, d.Restore)
	}
	if len(records) > 0 {
		t.printf("%d applies up to %s", id, lastZxid(records))
	}
}

func describeMessage(m core.Message) string {
	name := reflect.TypeOf(m.Body).Elem().Name()
	return strings.Join(strings.Fields(name+" "+describeBody(m.Body)+" "+describeRecords(m.Records)), " ")
}

func describeBody(body core.Body) string {
	switch b := body.(type) {
	case *core.Heartbeat:
		return describeNodeState(b.NodeState)
	case *core.FollowerInfo:
		return fmt.Sprintf("accepted=%d", b.Accepted)
	case *core.LeaderInfo:
		return fmt.Sprintf("epoch=%d", b.Epoch)
	case *core.AckEpoch:
		return fmt.Sprintf("current=%d last=%s fresh=%t", b.Position.Epoch, b.Position.Last, b.Fresh)
	case *core.Snap:
		return fmt.Sprintf("at=%s %s", b.Zxid, when(b.Last, "last"))
	case *core.AckSnap:
		return when(b.Installed, "installed")
	case *core.NewLeader:
		return fmt.Sprintf("%s common=%s last=%s", b.Mode, b.Common, b.Last)
	case *core.Proposal:
		return fmt.Sprintf("commit=%s %s", b.Commit, describeRound(b.Round))
	case *core.Ack:
		return fmt.Sprintf("durable=%s %s %s", b.Durable, when(!b.Synced, "unsynced"), describeRound(b.Round))
	case *core.UpToDate:
		return fmt.Sprintf("commit=%s", b.Commit)
	case *core.Answer:
		return fmt.Sprintf("after=%s", b.After)
	}
	return ""
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func describeRound(round uint64) string { return when(round != 0, fmt.Sprint("round=", round)) }

func describeNodeState(s core.NodeState) string {
	switch {
	case s.Role == core.Leading:
		return "leading"
	case s.Role == core.Following:
		return fmt.Sprint("following ", s.Vote)
	case s.Vote != 0:
		return fmt.Sprint("voting for ", s.Vote)
	}
	return "looking"
}

func describeRecords(records []core.Record) string {
	var parts []string
	for _, r := range records {
		content := string(r.Data)
		if r.Control {
			content = describeMembership(membershipIn(r))
		}
		// A forwarded record has no zxid yet.
		parts = append(parts, "["+when(r.Zxid != 0, r.Zxid.String()+" ")+content+"]")
	}
	return strings.Join(parts, " ")
}

func describeMembership(m core.Membership) string {
	return "voters=" + describeVoters(m.Voters) + when(len(m.Outgoing) > 0, " outgoing="+describeVoters(m.Outgoing))
}

// describeVoters lists voters, and shows a disk id only if it is not the node's first: 1,2@12,3.
func describeVoters(voters []core.Voter) string {
	var parts []string
	for _, v := range voters {
		parts = append(parts, fmt.Sprint(v.ID)+when(v.Disk != uint64(v.ID), fmt.Sprint("@", v.Disk)))
	}
	return strings.Join(parts, ",")
}

// describe returns a line for each node.
func (c *cluster) describe() string {
	var lines []string
	for _, n := range c.nodes {
		if !n.up() {
			lines = append(lines, fmt.Sprintf("%d: down", n.id))
			continue
		}
		p := n.core.Progress()
		lines = append(lines, fmt.Sprintf("%d: %s, epoch=%d last=%s committed=%s %s", n.id,
			describeNodeState(core.NodeStateOf(n.core)), p.Epoch, p.Last, p.Committed,
			describeMembership(n.membership())))
	}
	return strings.Join(lines, "\n")
}
