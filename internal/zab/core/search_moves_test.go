package core_test

// A move is one step of the search, taken by one node.
type move struct {
	kind       moveKind
	node, peer int
	voters     []int // for changing, the requested voters
}

type moveKind int

const (
	// Ordinary moves.
	starting moveKind = iota
	storing
	receiving
	noticing // that a connection has broken
	connecting

	// Events, which spend the budget.
	writing
	askingBarrier
	changing
	crashing
	hangingUp
	wiping
)

// ordinaryMoves returns the ordinary moves that are possible, in the default order.
func (st *state) ordinaryMoves() (moves []move) {
	for _, n := range st.nodes {
		if !n.up() {
			moves = append(moves, move{kind: starting, node: n.id})
			continue
		}
		if n.job != nil {
			moves = append(moves, move{kind: storing, node: n.id})
		}
		for _, peer := range st.nodes {
			own, theirs := n.ends[peer.id], peer.ends[n.id]
			switch {
			case len(own.inbox) > 0:
				moves = append(moves, move{kind: receiving, node: n.id, peer: peer.id})
			case own.broken:
				moves = append(moves, move{kind: noticing, node: n.id, peer: peer.id})
			case n.id < peer.id && peer.up() && !own.open && !theirs.open:
				moves = append(moves, move{kind: connecting, node: n.id, peer: peer.id})
			}
		}
	}
	return moves
}

// events returns the events that are possible and within the budget. Writes and changes start only at a leader,
// since a follower would just forward them.
func (st *state) events() (moves []move) {
	offer := func(left int, possible bool, m move) {
		if left > 0 && possible {
			moves = append(moves, m)
		}
	}
	for _, n := range st.nodes {
		leads := n.serves() && n.leads != 0
		offer(st.left.writes, leads, move{kind: writing, node: n.id})
		offer(st.left.barriers, n.serves(), move{kind: askingBarrier, node: n.id})
		offer(st.left.crashes, n.up(), move{kind: crashing, node: n.id})
		offer(st.left.wipes, n.up(), move{kind: wiping, node: n.id})
		for _, voters := range changeTargets() {
			offer(st.left.changes, leads, move{kind: changing, node: n.id, voters: voters})
		}
		for _, peer := range st.nodes {
			offer(st.left.hangUps, n.ends[peer.id].works(), move{kind: hangingUp, node: n.id, peer: peer.id})
		}
	}
	return moves
}

func (st *state) perform(m move) {
	n := st.node(m.node)
	switch m.kind {
	case starting:
		st.start(n)
	case storing:
		st.finishJob(n)
	case receiving:
		st.receive(n, st.node(m.peer))
	case noticing:
		st.hangUp(n, st.node(m.peer))
	case connecting:
		st.connect(n, st.node(m.peer))
	case writing:
		st.left.writes--
		st.propose(n, "x")
	case askingBarrier:
		st.left.barriers--
		st.askBarrier(n)
	case changing:
		st.left.changes--
		st.askChange(n, m.voters...)
	case crashing:
		st.left.crashes--
		st.crash(n)
	case hangingUp:
		st.left.hangUps--
		st.hangUp(n, st.node(m.peer))
	case wiping:
		st.left.wipes--
		st.wipe(n)
	}
}
