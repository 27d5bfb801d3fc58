package zoocfg

import (
	"crypto/fips140"
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/zooid/zooid/internal/test/subprocess"
)

func TestFIPSOnlyModeRefusesOnlyStoresWithOldAlgorithms(t *testing.T) {
	subprocess.Run(t, func() {
		var stores files
		fips140.WithoutEnforcement(func() {
			var cert *x509.Certificate
			cert, stores = newStores(t)
			legacy, err := pkcs12.LegacyDES.EncodeTrustStore([]*x509.Certificate{cert}, password)
			require.NoError(t, err)
			stores["legacy.p12"] = string(legacy)
		})
		mustLoad(t, secure+storeKeys("ssl.", "key.p12", "trust.p12"), stores)
		mustLoad(t, secure+storeKeys("ssl.", "key.pem", "trust.pem"), stores)
		for _, pair := range [][2]string{
			{"key.jks", "trust.pem"}, {"key.pem", "trust.jks"}, {"key.pem", "legacy.p12"},
		} {
			_, err := load(t, secure+storeKeys("ssl.", pair[0], pair[1]), stores)
			require.ErrorContains(t, err, "Store.location", pair)
			require.ErrorContains(t, err, "not allowed in FIPS 140-only mode", pair)
		}
	}, subprocess.FIPSOnly)
}
