package backup

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBackupIsWrittenByteForByteAsInFormat1(t *testing.T) {
	want, err := os.ReadFile("testdata/v1/backup")
	require.NoError(t, err)
	chunks, err := readPrefix(bytes.NewReader(want))
	require.NoError(t, err)
	var header Header
	require.NoError(t, binary.Read(chunks, binary.LittleEndian, &header))
	content, err := io.ReadAll(chunks)
	require.NoError(t, err)

	var got bytes.Buffer
	require.NoError(t, Source{header, bytes.NewReader(content)}.Write(&got))
	require.Equal(t, want, got.Bytes())
}
