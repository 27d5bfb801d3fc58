package acl

import "slices"

// A Checker gives the same answers as [List.Allows], for one caller and a long series of checks. It examines each
// list only once for each set of permissions, and in a time that does not grow with the number of the caller's
// digest, SASL and X509 identities.
//
// A Checker recognises a list by its address, so the lists must not be modified. It keeps them in memory until the
// next Reset. The zero value is for the anonymous caller. A Checker is not safe for concurrent use.
type Checker struct {
	caller Caller
	// If the caller has many identities, exact holds those that match only an entry with the same id, and rest holds
	// the others. Until that split is made, exact is nil and rest is the whole caller.
	exact map[Identity]bool
	rest  Caller

	// The latest answer is kept outside the map, so that a series of checks of one list allocates nothing.
	latest  question
	allowed bool
	earlier map[question]bool
}

type question struct {
	first   *Entry
	entries int
	want    Perms
}

// Reset makes k a checker for c, and forgets the lists that it has examined.
func (k *Checker) Reset(c Caller) {
	k.caller = c
	k.rest = c
	k.exact = nil
	k.latest = question{}
	k.earlier = nil
}

// Allows reports whether l grants the caller at least one of the wanted permissions.
func (k *Checker) Allows(l List, want Perms) bool {
	if len(l) == 0 || l[0].grantsAnyone(want) { // nothing is worth remembering
		return l.Allows(k.caller, want)
	}
	q := question{&l[0], len(l), want}
	if q == k.latest {
		return k.allowed
	}
	if allowed, known := k.earlier[q]; known {
		return allowed
	}
	if k.latest.first != nil {
		if k.earlier == nil {
			k.earlier = map[question]bool{}
		}
		k.earlier[k.latest] = k.allowed
	}
	k.latest = q
	k.allowed = k.examine(l, want)
	return k.allowed
}

func (k *Checker) examine(l List, want Perms) bool {
	const few = 8 // comparing so few with each other is cheaper than hashing them
	if len(k.rest) > few && len(l) > few && k.exact == nil {
		k.splitCaller()
	}
	matchesExactly := func(e Entry) bool { return e.Perms&want != 0 && k.exact[Identity{e.Scheme, e.ID}] }
	return l.Allows(k.rest, want) || slices.ContainsFunc(l, matchesExactly)
}

func (k *Checker) splitCaller() {
	k.exact = make(map[Identity]bool, len(k.caller))
	k.rest = nil
	for _, who := range k.caller {
		if who.authenticated() && who != (Identity{SASL, saslSuper}) {
			k.exact[who] = true
		} else {
			k.rest = append(k.rest, who)
		}
	}
}
