package txnlog

import (
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestQueueHasTheKernelsLayouts(t *testing.T) {
	require.EqualValues(t, 64, unsafe.Sizeof(ioRequest{}))
	require.EqualValues(t, 32, unsafe.Sizeof(ioOutcome{}))
}

func TestQueueReportsAWriteThatFails(t *testing.T) {
	q := new(ioQueue)
	require.True(t, q.ready())
	defer func() { require.NoError(t, q.close()) }()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, nil, fileMode))
	for want, open := range map[error]func() (*os.File, error){
		unix.ENOSPC: func() (*os.File, error) { return os.OpenFile("/dev/full", os.O_WRONLY, 0) },
		unix.EBADF:  func() (*os.File, error) { return os.Open(path) },
	} {
		f, err := open()
		require.NoError(t, err)
		_, err = q.writeAt(f, make([]byte, 100), 0)
		require.ErrorIs(t, err, want)
		require.NoError(t, f.Close())
	}
}

// Nothing that a test can read shows whether a write was durable, so this checks the reason why it is.
func TestAppenderSkipsItsSyncOnlyWhereEachWriteWasOne(t *testing.T) {
	q := new(ioQueue)
	defer func() { require.NoError(t, q.close()) }()
	for _, queue := range []*ioQueue{q, nil} {
		f, err := OS().Create(filepath.Join(t.TempDir(), "file"))
		require.NoError(t, err)
		require.NoError(t, f.Truncate(directBlock+10))
		a := newAppender(f, queue)
		_, err = a.WriteAt(make([]byte, directBlock), 0)
		require.NoError(t, err)
		direct, isDirect := a.(*directAppender)
		eachWriteSyncs := false
		if isDirect {
			flags, err := unix.FcntlInt(direct.direct.Fd(), unix.F_GETFL, 0)
			require.NoError(t, err)
			eachWriteSyncs = flags&unix.O_DSYNC != 0
		}
		require.Equal(t, isDirect && queue != nil, eachWriteSyncs)

		// A sync of a closed file fails, which shows that there was one.
		require.NoError(t, f.Close())
		require.Equal(t, eachWriteSyncs, a.Sync() == nil)
		_, _ = a.WriteAt([]byte("past the last whole block"), directBlock)
		require.Error(t, a.Sync())
		require.NoError(t, a.Close())
	}
}
