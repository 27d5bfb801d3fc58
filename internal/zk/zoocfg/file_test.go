package zoocfg

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The helper load checks that the password appears in no error, note or ignored key.
func TestSecretInTheWrongPlaceIsNotRepeated(t *testing.T) {
	for lines, want := range map[string]string{
		"zooid.secretFile=": "zooid.secretFile: open the file that it names",
		"secureClientPort=1\nssl.keyStore.location=a.pem\nssl.keyStore.passwordPath=": "ssl.keyStore.passwordPath: open",
		"tickTime=2000\\\nssl.keyStore.password=":                                     "tickTime runs into the next line",
		"server.1=a:1:2\\\nssl.keyStore.password:":                                    "server.1 runs into the next line",
	} {
		_, err := load(t, minimal+lines+password, nil)
		assert.ErrorContains(t, err, want)
	}
	assert.Empty(t, mustLoad(t, minimal+password+"==", nil).Ignored)
}
