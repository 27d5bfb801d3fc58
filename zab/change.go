package zab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zooid/zooid/internal/zab/core"
	"github.com/zooid/zooid/internal/zab/replica"
)

// newVoterTimeout is how long a change waits for a running new voter to catch up and to be dialled by the others.
// It is longer than the timeout of one dial.
const newVoterTimeout = 3 * time.Second

// ChangeMembers passes the current membership to the function edit, and changes the ensemble to the members that the
// function returns. It returns once the change is complete, and requires [Config.DynamicMembership]. If another change
// is made first, ChangeMembers calls the function again. If the function returns an error, ChangeMembers returns it.
//
// Start a new voter before adding it, with Peers that list the current voters and itself. It catches up as an
// observer. The change is refused with [ErrNoNewQuorum] unless each voter that is new, or has a new address, has
// caught up and has been dialled at its address by a majority of the others. A node that is removed continues as an
// observer until it is stopped.
func (r *Replicator) ChangeMembers(ctx context.Context, edit func(Membership) ([]Member, error)) (Membership, error) {
	if !r.cfg.DynamicMembership || len(r.cfg.Peers) == 0 {
		return Membership{}, ErrStaticMembership
	}
	var asked *core.Change // the latest request of this call, if any
	for {
		// After a flush, an earlier request has either been applied or been lost for good.
		if err := r.awaitBarrier(ctx, (*Link).Flush); err != nil {
			if asked != nil {
				err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
			}
			return Membership{}, err
		}
		current := r.replica.Report().CommittedMembership
		ours := asked != nil && slices.Equal(current.Members, asked.Members)
		// A change takes two records. Between them the membership is joint: it has both old and new voters.
		// Admitting a disk also makes it joint, but leaves Version unchanged, so this call waits for that to finish.
		joint := current.Outgoing != nil
		switch {
		case joint && current.Version == current.Zxid && !ours:
			return Membership{}, ErrChangeInProgress
		case joint:
			continue // wait for the second record
		case ours:
			return r.cfg.membershipOf(&current), nil
		}
		members, err := edit(r.cfg.membershipOf(&current))
		if err != nil {
			return Membership{}, err
		}
		if members, err = normaliseMembers(members); err != nil {
			return Membership{}, fmt.Errorf("%w: %w", ErrBadMembers, err)
		}
		asked = &core.Change{From: current.Version, Members: toCoreMembers(members)}
		if slices.Equal(current.Members, asked.Members) {
			return r.cfg.membershipOf(&current), nil
		}
		if err := r.requestChange(ctx, *asked); err != nil {
			return Membership{}, err
		}
	}
}

// requestChange asks the leader for a change, and repeats the request while a new voter is still catching up or being
// dialled. It returns an error only if asking again would not help. If it returns nil, the caller must check
// whether the change was made.
func (r *Replicator) requestChange(ctx context.Context, change core.Change) error {
	deadline := time.Now().Add(newVoterTimeout)
	for {
		reply, err := r.askLeader(ctx, func(link *replica.Link, done func(core.Reply)) error {
			return link.Change(change, done)
		})
		if errors.Is(err, errNoReply) {
			return nil // the caller's next flush reveals the outcome
		}
		if err != nil {
			return err
		}
		temporary := reply.Decision == core.Lagging || reply.Decision == core.Unreached
		if !temporary || time.Now().After(deadline) || !pause(ctx) {
			return refusalError(reply, change.Members)
		}
	}
}

// refusalError returns the error for a reply that refuses a change for good, and nil for any other reply.
func refusalError(reply core.Reply, members []core.Member) error {
	switch reply.Decision {
	case core.NoQuorum:
		return ErrNoNewQuorum
	case core.Static:
		return ErrStaticMembership
	case core.Absent:
		return fmt.Errorf("%w: node %d is not running, or has not caught up with the leader", ErrNoNewQuorum, reply.Node)
	case core.Lagging:
		return fmt.Errorf("%w: node %d does not keep up with the leader", ErrNoNewQuorum, reply.Node)
	case core.Unreached:
		addr := core.FindMember(members, reply.Node).Addr
		return fmt.Errorf("%w: a majority of the voters cannot reach node %d at %q", ErrNoNewQuorum, reply.Node, addr)
	}
	return nil
}

// errNoReply means that the link or the context ended first, so the leader may or may not have acted on the request.
var errNoReply = errors.New("the leader did not answer")

// askLeader waits for a link, sends a request on it with the function ask, and waits for the leader's reply.
func (r *Replicator) askLeader(ctx context.Context, ask func(*replica.Link, func(core.Reply)) error) (core.Reply, error) {
	link, err := r.Link(ctx)
	if err != nil {
		return core.Reply{}, err
	}
	replies := make(chan core.Reply, 1)
	err = link.await(ctx, func(done func()) error {
		return ask(link.inner, func(reply core.Reply) {
			replies <- reply
			done()
		})
	})
	if err != nil {
		return core.Reply{}, errNoReply
	}
	return <-replies, nil
}
