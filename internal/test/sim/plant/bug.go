package main

import "slices"

// A bug is a change to the product, together with the check that must catch it.
type bug struct {
	name  string
	check check
	edits []edit
}

// An edit replaces the one occurrence of some text in a file. The text must lie within the
// body of a function.
type edit struct{ file, old, new string }

var bugs = slices.Concat(electionBugs, replicationBugs, membershipBugs, foundingBugs, identityBugs, storageBugs, sessionBugs, watchBugs)
