package acl

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCheckerAgreesWithAllows(t *testing.T) {
	named := rapid.Custom(func(t *rapid.T) Identity {
		scheme := rapid.SampledFrom([]string{Digest, SASL, X509}).Draw(t, "scheme")
		return Identity{scheme, strconv.Itoa(rapid.IntRange(0, 50).Draw(t, "id"))}
	})
	special := rapid.SampledFrom([]Identity{
		{IP, "10.1.2.3"}, {IP, "10.0.0.0/8"}, {SASL, saslSuper}, {World, anyone}, {Super, ""},
	})
	anyIdentity := rapid.OneOf(named, named, named, named, named, special)
	anyPerms := rapid.SampledFrom([]Perms{Read, Write, Read | Admin, Delete})
	anyEntry := rapid.Custom(func(t *rapid.T) Entry {
		who := anyIdentity.Draw(t, "who")
		return Entry{who.Scheme, who.ID, anyPerms.Draw(t, "perms")}
	})
	var checker Checker
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{12, 0, 2}).Draw(t, "identities")
		caller := Caller(rapid.SliceOfN(anyIdentity, size, size).Draw(t, "caller"))
		lists := rapid.SliceOfN(rapid.SliceOfN(anyEntry, 12, 12), 3, 3).Draw(t, "lists")
		checker.Reset(caller)
		for range 40 {
			list := List(rapid.SampledFrom(lists).Draw(t, "list"))
			list = list[:rapid.SampledFrom([]int{12, 1, 0}).Draw(t, "entries")]
			want := anyPerms.Draw(t, "want")
			require.Equal(t, list.Allows(caller, want), checker.Allows(list, want))
		}
	})
}
