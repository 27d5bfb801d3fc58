package faultfs_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/internal/test/faultfs"
	"github.com/zooid/zooid/txnlog"
)

func TestAFailedOperationIsSeenAndHasNoEffect(t *testing.T) {
	full := errors.New("disk full")
	var seen []string
	fs := faultfs.Wrap(txnlog.NewMemFS(), func(op faultfs.Op, path string) error {
		seen = append(seen, string(op)+" "+path)
		if op == faultfs.Write {
			return full
		}
		return nil
	})
	require.NoError(t, fs.MkdirAll("d"))
	f, err := fs.Create("d/a")
	require.NoError(t, err)
	_, err = f.WriteAt([]byte("x"), 0)
	require.ErrorIs(t, err, full)
	size, err := f.Size()
	require.NoError(t, err)
	require.Zero(t, size)
	require.NoError(t, f.Close())
	require.NoError(t, fs.Rename("d/a", "d/b"))

	require.Equal(t, []string{"mkdir d", "create d/a", "write d/a", "size d/a", "rename d/b"}, seen)
}
