package embed

import (
	"fmt"
	"log/slog"
)

// Programs often log their configuration, so the methods in this file format it without its secrets.

const hidden = "(hidden)"

// String formats the fields, leaving out the super digest and every password, secret and key. GoString and LogValue
// do the same.
func (c Config) String() string {
	type fields Config // has no String method, so formatting it does not recurse
	if c.SuperDigest != "" {
		c.SuperDigest = hidden
	}
	return fmt.Sprintf("%+v", fields(c))
}

// GoString implements [fmt.GoStringer].
func (c Config) GoString() string { return "embed.Config" + c.String() }

// LogValue implements [slog.LogValuer].
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// String formats the fields, leaving out every password and key. GoString and LogValue do the same.
func (p ClientPort) String() string {
	type fields ClientPort // has no String method, so formatting it does not recurse
	users := make(map[string]string, len(p.SASLUsers))
	for user := range p.SASLUsers {
		users[user] = hidden
	}
	p.SASLUsers = users
	return fmt.Sprintf("%+v", fields(p))
}

// GoString implements [fmt.GoStringer].
func (p ClientPort) GoString() string { return "embed.ClientPort" + p.String() }

// LogValue implements [slog.LogValuer].
func (p ClientPort) LogValue() slog.Value { return slog.StringValue(p.String()) }
