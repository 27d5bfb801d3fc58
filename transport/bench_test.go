package transport_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/transport"
)

func BenchmarkPipeThroughput(b *testing.B) {
	for _, size := range []int{100, 64 << 10} {
		b.Run(fmt.Sprintf("%dB", size), func(b *testing.B) {
			host := transport.NewNetwork().Host("a")
			near, far := connect(b, host, listen(b, host, "a"))
			drained := background(func() error {
				_, err := io.Copy(io.Discard, far)
				return err
			})
			chunk := make([]byte, size)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := near.Write(chunk); err != nil {
					b.Fatal(err)
				}
			}
			require.NoError(b, near.Close())
			require.NoError(b, <-drained)
		})
	}
}

// BenchmarkSecretHandshake measures a whole Dial, including the key derivation and the work of both sides.
func BenchmarkSecretHandshake(b *testing.B) {
	tcp := transport.TCP{Secret: secret}
	l := listen(b, tcp, anyPort)
	for b.Loop() {
		near, far := connect(b, tcp, l)
		near.Close()
		far.Close()
	}
}

// BenchmarkSecretListen is dominated by the key derivation, so it also measures the cost of one guess at the secret.
func BenchmarkSecretListen(b *testing.B) {
	for b.Loop() {
		listen(b, transport.TCP{Secret: secret}, anyPort).Close()
	}
}
