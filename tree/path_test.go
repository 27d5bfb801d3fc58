package tree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidPaths(t *testing.T) {
	for _, path := range []string{"/", "/a", "/a/b", "/...", "/.a/a./..a", "/ ~", "/\u00a0\ud7ff\uf900\uffef", "/日本"} {
		assert.NoError(t, ValidatePath(path), "%q", path)
	}
}

func TestInvalidPathsSayWhy(t *testing.T) {
	for why, paths := range map[string][]string{
		`must start with "/"`: {"", "a", "a/b", " /a"},
		`must not end with`:   {"//", "/a/"},
		`no name in it`:       {"//a", "/a//b", "/.", "/..", "/./a", "/a/../b"},
		"U+0000 at byte 2":    {"/a\x00"},
		"is not allowed":      {"/\x1f", "/\x7f", "/\u009f", "/\ue000", "/\uf8ff", "/\ufff0", "/\ufffd", "/\uffff", "/😀"},
		"byte 1 is not UTF-8": {"/\xff", "/\xed\xa0\x80", "/\xc0\xaf", "/\xe6\x97"},
	} {
		for _, path := range paths {
			err := ValidatePath(path)
			require.ErrorContains(t, err, why, "%q", path)
			require.ErrorIs(t, err, ErrBadPath)
			require.ErrorIs(t, err, ErrBadArguments)
		}
	}
}
