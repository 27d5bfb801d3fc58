package zoocfg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const withJAAS = minimal + jaasKey + "=jaas\n"

func TestJAASUsersComeFromTheServersSectionOnly(t *testing.T) {
	const text = `// user_old="x"
Client { com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true user_no="x"; };
Server {
	/* several
	   lines */ ` + digest + `
	username="admin"
	user_bob = "a;b} //c \"d\" \\" // why
	"user_a@b"=bare-word/* why */
	user_zoë="";
};
Other { org.apache.kafka.common.security.plain.PlainLoginModule required user_eve="e"; };`
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		s := mustLoad(t, withJAAS, files{"jaas": strings.ReplaceAll(text, "\n", lineEnd)})
		assert.Equal(t, map[string]string{"bob": `a;b} //c "d" \`, "a@b": "bare-word", "zoë": ""}, s.Config.ClientPort.SASLUsers)
	}
	s := mustLoad(t, withJAAS+"zookeeper.sasl.serverconfig=Other", files{"jaas": text})
	assert.Equal(t, map[string]string{"eve": "e"}, s.Config.ClientPort.SASLUsers)
}

func TestJAASErrorDoesNotQuoteTheFile(t *testing.T) {
	server := func(options string) string { return "Server {\n" + digest + options + ";\n};" }
	for text, want := range map[string]string{
		"": `no section "Server"`,
		strings.ToLower(server(`user_a=hunter2`)): `no section "Server"`,
		server(`user_a="hunter2`):                 "line 2 has a stray",
		server(`user_a='hunter2'`):                "line 2 has a stray",
		server(`user_a=“hunter2”`):                "line 2 has a stray",
		server(`/* user_a="hunter2"`):             "line 2 has a stray",
		server("\n#user_a=hunter2"):               "line 3 has a stray",
		server(`user_a "hunter2"`):                "NAME=VALUE",
		server(`user_a=a; user_b=hunter2`):        "one entry",
		server(`user_a="hunter2\q"`):              "backslash",
		server(`user_a="${hunter2}"`):             "does not expand",
		server("user_a=\"hunter2\xe9\""):          "not UTF-8",
		"Server { hunter2 required; };":           "DigestLoginModule",
		"Server { hunter2":                        "ends in the middle",
		"hunter2 };":                              "line 1: a section must be",

		`Server { com.sun.security.auth.module.Krb5LoginModule required keyTab="/k"; };`: "Kerberos",
	} {
		_, err := load(t, withJAAS, files{"jaas": text})
		assert.ErrorContains(t, err, jaasKey, text)
		assert.ErrorContains(t, err, want, text)
	}
}
