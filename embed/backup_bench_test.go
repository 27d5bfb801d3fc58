package embed_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/txnlog"
)

// atEachSize benchmarks once for each of several sizes of tree. It passes once a node whose znodes hold 100 bytes
// each, and that node's backup.
func atEachSize(b *testing.B, once func(b *testing.B, node *embed.Node, saved []byte) error) {
	for _, znodes := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(znodes), func(b *testing.B) {
			node, err := embed.Start(embed.Config{FS: txnlog.NewMemFS(), Logger: quiet})
			require.NoError(b, err)
			defer node.Close()
			c, err := node.Connect(b.Context())
			require.NoError(b, err)
			value := make([]byte, 100)
			for range znodes {
				c.CreateAsync(b.Context(), "/znode-", value, client.Sequential)
			}
			require.NoError(b, c.Sync(b.Context()))
			require.Greater(b, node.Status().Znodes, znodes)
			var saved bytes.Buffer
			require.NoError(b, node.Backup(b.Context(), &saved))

			b.SetBytes(int64(saved.Len()))
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, once(b, node, saved.Bytes()))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*znodes), "ns/znode")
		})
	}
}

func BenchmarkBackup(b *testing.B) {
	atEachSize(b, func(b *testing.B, node *embed.Node, _ []byte) error { return node.Backup(b.Context(), io.Discard) })
}

func BenchmarkRestore(b *testing.B) {
	atEachSize(b, func(b *testing.B, _ *embed.Node, saved []byte) error {
		_, err := embed.Restore(b.Context(), bytes.NewReader(saved), b.TempDir(), embed.RestoreOptions{})
		return err
	})
}
