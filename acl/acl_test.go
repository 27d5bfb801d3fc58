package acl

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEntryMatchesByItsScheme(t *testing.T) {
	for _, c := range []struct {
		scheme, id string
		who        Identity
		want       bool
	}{
		{World, "anyone", Identity{}, true},
		{World, "nobody", Identity{}, false},
		{Digest, "u:hash", Identity{Digest, "u:hash"}, true},
		{Digest, "u:hash", Identity{Digest, "u:other"}, false},
		{Digest, "u:hash", Identity{SASL, "u:hash"}, false},
		{Digest, "u:hash", Identity{SASL, "super"}, false},
		{Digest, "u:hash", Identity{Super, ""}, true},
		{SASL, "bob", Identity{SASL, "super"}, true},
		{SASL, "bob", Identity{SASL, "eve"}, false},
		{X509, "CN=a,O=b", Identity{X509, "CN=a,O=b"}, true},
		{IP, "10.0.0.1", Identity{IP, "10.0.0.1"}, true},
		{IP, "10.0.0.1", Identity{IP, "10.0.0.2"}, false},
		{IP, "010.0.0.001", Identity{IP, "10.0.0.1"}, true},
		{IP, "10.9.9.9/9", Identity{IP, "10.127.0.1"}, true},
		{IP, "10.9.9.9/9", Identity{IP, "10.128.0.1"}, false},
		{IP, "10.0.0.0/8", Identity{IP, "::ffff:10.0.0.1"}, true},
		{IP, "0.0.0.0/0", Identity{IP, "::1"}, false},
		{IP, "0.0.0.0/0", Identity{IP, "pipe"}, false},
		{IP, "::/0", Identity{IP, "10.0.0.1"}, false},
		{IP, "0:0:0:0:0:0:0:1", Identity{IP, "::1"}, true},
		{IP, "fe80::/10", Identity{IP, "fe80::1%eth0"}, true},
		{IP, "10.0.0.1/99", Identity{IP, "10.0.0.1"}, false},
	} {
		assert.Equal(t, c.want, List{{c.scheme, c.id, Read}}.Allows(Caller{c.who}, Read), "%v", c)
	}
}

func TestAnyWantedPermissionSuffices(t *testing.T) {
	assert.True(t, ReadOnly().Allows(nil, Read|Admin))
	assert.False(t, ReadOnly().Allows(nil, All&^Read))
	assert.False(t, List{}.Allows(nil, All))
	assert.True(t, List{}.Allows(Caller{{Scheme: Super}}, Write))
}

func TestAllowsAndAFixUpThatChangesNothingDoNotAllocate(t *testing.T) {
	l := List{{IP, "10.0.0.0/8", All}, {IP, "2001:db8::/32", All}, {Digest, "u:hash", All}}
	c := Caller{{IP, "192.0.2.1"}, {Digest, "u:hash"}}
	var fixed List
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		l.Allows(c, Read)
		fixed, _ = l.FixUp(c)
	}))
	assert.Same(t, &l[0], &fixed[0])
}

func TestFixUpAcceptsOnlyWellFormedIDs(t *testing.T) {
	for scheme, ids := range map[string]struct{ good, bad []string }{
		World:  {[]string{"anyone"}, []string{"", "Anyone"}},
		Digest: {[]string{"a:b", ":b", "a:b:"}, []string{"", "a", "a:", ":", "a:b:c", "a::b"}},
		IP: {
			[]string{"1.2.3.4", "1.2.3.4/0", "255.255.255.255/32", "01.2.3.4/08", "::1", "::/128"},
			[]string{
				"", "host", "1.2.3", "1.2.3.4.5", "1.2.3.256", "1.2.3.-1",
				"1.2.3.4/", "1.2.3.4/33", "::/129", "fe80::1%eth0",
			},
		},
		X509:  {[]string{"CN=a,O=b"}, []string{"", "a", "=a"}},
		SASL:  {[]string{"bob", "bob/host@REALM"}, []string{""}},
		Super: {nil, []string{"", "super"}},
		"":    {nil, []string{"anyone"}},
	} {
		for _, id := range slices.Concat(ids.good, ids.bad) {
			_, err := List{{scheme, id, All}}.FixUp(Caller{{Scheme: Super}})
			if slices.Contains(ids.good, id) {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, ErrInvalid, "%s:%s", scheme, id)
			}
		}
	}
	_, err := List{}.FixUp(nil)
	require.ErrorIs(t, err, ErrInvalid)
}

func TestFixUpDropsDuplicatesAndThenExpandsAuth(t *testing.T) {
	world, own := Entry{World, "anyone", 0}, Entry{Digest, "u:hash", Read}
	asked := List{world, {Auth, "ignored", Read}, world, own, {Auth, "ignored", Read}}
	original := slices.Clone(asked)
	fixed, err := asked.FixUp(Caller{{IP, "::1"}, {Digest, "u:hash"}, {Super, ""}, {X509, "CN=a"}, {SASL, "bob"}})
	require.NoError(t, err)
	assert.Equal(t, List{world, own, {X509, "CN=a", Read}, {SASL, "bob", Read}, own}, fixed)
	assert.Equal(t, original, asked)

	_, err = CreatorAll().FixUp(Caller{{IP, "::1"}, {Super, ""}})
	require.EqualError(t, err, `invalid ACL: entry 1 ("auth"): the caller has not authenticated`)
}

func TestFixUpKeepsTheOrderOfALongList(t *testing.T) {
	var l List
	for i := range 50_000 {
		l = append(l, Entry{SASL, strconv.Itoa(i), Read})
	}
	fixed, err := slices.Concat(l, l).FixUp(nil)
	require.NoError(t, err)
	assert.True(t, slices.Equal(l, fixed))
}

func TestMaskedHidesHashesInACopy(t *testing.T) {
	l := List{{Digest, "u:hash", Read}, {IP, "::1", All}}
	assert.Equal(t, List{{Digest, "u:x", Read}, {IP, "::1", All}}, l.Masked())
	assert.Equal(t, "u:hash", l[0].ID)
}

func TestMaskedAndErrorsHideSecretsInAnUncheckedList(t *testing.T) {
	for _, e := range []Entry{
		{Digest, "hunter2", All}, {Digest, "u:hunter2:hunter2", All}, {Auth, "u:hunter2", All}, {Auth, "hunter2", All},
		{"digset", "u:hunter2", All}, {World, "u:hunter2", All}, {IP, "u:hunter2", All}, {X509, "u:hunter2", All},
	} {
		assert.NotContains(t, List{e}.Masked().String(), "hunter2")
		_, err := List{e}.FixUp(nil)
		require.ErrorIs(t, err, ErrInvalid)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := List{{Scheme: "digest:u:hunter2"}}.FixUp(nil)
	assert.ErrorContains(t, err, `entry 1 ("digest")`)
}

func TestAuthenticate(t *testing.T) {
	const digest = "u:Jq7wMyA/w2Vd5WIDAKdu4OIIFEQ=" // as ZooKeeper computes it for u:p
	for _, c := range []struct {
		scheme, superDigest string
		want                []Identity
	}{
		{Digest, "", []Identity{{Digest, digest}}},
		{Digest, "u:other", []Identity{{Digest, digest}}},
		{Digest, digest, []Identity{{Digest, digest}, {Super, ""}}},
		{IP, digest, nil},
	} {
		got, err := Authenticate(c.scheme, []byte("u:p"), c.superDigest)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
	for _, scheme := range []string{World, SASL, X509, Super, "", "u:hunter2"} {
		_, err := Authenticate(scheme, []byte("u:hunter2"), "")
		require.ErrorIs(t, err, ErrAuthFailed)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := Authenticate(Digest, nil, "")
	require.ErrorIs(t, err, ErrAuthFailed)
}

func BenchmarkAllows(b *testing.B) {
	c := Caller{{IP, "10.1.2.3"}, DigestIdentity("u:p")}
	for _, e := range []Entry{{World, "anyone", All}, {Digest, c[1].ID, All}, {IP, "10.0.0.0/8", All}} {
		b.Run(e.Scheme, func(b *testing.B) {
			l := List{e}
			for b.Loop() {
				l.Allows(c, Read)
			}
		})
	}
}
