package acl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParseReversesString(t *testing.T) {
	names := []Identity{
		{World, "anyone"}, {Auth, ""}, {IP, "10.0.0.0/8"}, {IP, "2001:db8::"}, {SASL, "bob/host@REALM"}, {SASL, "a,b"},
		DigestIdentity("u:p"), DigestIdentity("last,first:p"),
		{X509, "CN=a,OU=b, O=c"}, {X509, `CN=a:r,O=b:w\,c`},
	}
	entry := rapid.Custom(func(t *rapid.T) Entry {
		who := rapid.SampledFrom(names).Draw(t, "who")
		return Entry{who.Scheme, who.ID, Perms(rapid.Int32Range(-1, 40).Draw(t, "perms"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		l := List(rapid.SliceOfN(entry, 1, 5).Draw(t, "list"))
		parsed, err := Parse(l.String())
		require.NoError(t, err)
		require.Equal(t, l, parsed)
	})
}

func TestParseIgnoresWhiteSpaceAndTheOrderOfLetters(t *testing.T) {
	l, err := Parse(" world : anyone : wr ,\tip:::1:awrdc\n")
	require.NoError(t, err)
	assert.Equal(t, "world:anyone:rw,ip:::1:cdrwa", l.String())
}

func TestParseErrorsIdentifyTheEntryWithoutShowingASecret(t *testing.T) {
	for text, want := range map[string]string{
		" ":                                 "the text is empty",
		",":                                 "entry 1",
		"world:anyone:r,":                   "entry 2",
		"world:anyone:rx":                   `entry 1 ("world:anyone"): it must end in permissions`,
		"world:anyone,digest:u:hunter2:r":   `entry 1 ("world"): the form must be`,
		"ip:1.2.3:r":                        `entry 1 ("ip:1.2.3"): the id must be an IP address`,
		"world:anyone:r;digest:u:hunter2:r": `entry 1 ("world:anyone"): the id must be "anyone"`,
		"ip:u:hunter2:r":                    `entry 1 ("ip:u")`,
		"hunter2":                           "the form must be",
		"u:hunter2":                         "the form must be",
		"digest:u:hunter2":                  "it must end in permissions",
		"digest:hunter2:r":                  `entry 1 ("digest"): the id must be "user:hash"`,
		"digest:u:hunter2:hunter2:r":        `entry 1 ("digest:u")`,
		"world:anyone:r,digset:u:hunter2:r": `entry 2 ("digset"): the scheme must be`,
	} {
		_, err := Parse(text)
		require.ErrorIs(t, err, ErrInvalid, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
