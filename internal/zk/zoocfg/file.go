package zoocfg

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads UTF-8, or what a byte-order mark says, and ends every line with \n.
// Other bytes become [utf8.RuneError], which is harmless only in a comment.
func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}

// readProperties drops the prefix that keys have as JVM flags.
func readProperties(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	p, err := loader.LoadBytes([]byte(text))
	if err != nil {
		// The rest of its message quotes the line, which may hold a password.
		var line int
		_, _ = fmt.Sscanf(err.Error(), "properties: Line %d", &line)
		return nil, fmt.Errorf("%q: line %d has no key, or a backslash that should be doubled", path, line)
	}
	values := map[string]string{}
	for _, key := range p.Keys() {
		value, _ := p.Get(key)
		values[strings.TrimPrefix(strings.TrimSpace(key), "zookeeper.")] = strings.TrimSpace(value)
	}
	return values, nil
}

// A file holds the keys that nobody has taken yet, and the faults found in the others.
type file struct {
	values map[string]string
	faults []error
	notes  []string
}

func (f *file) failf(format string, args ...any) {
	f.faults = append(f.faults, fmt.Errorf(format, args...))
}

func (f *file) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *file) err() error { return errors.Join(f.faults...) }

// secretKey matches the start of a line that holds a secret.
var secretKey = regexp.MustCompile(`\.(password|superDigest)[\s=:]`)

// withoutPath is for a file that holds a secret: its key may have been given the secret.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s the file that it names: %w", failure.Op, failure.Err)
	}
	return err
}

// text takes a key. An empty value is as good as none.
func (f *file) text(key string) string {
	value := f.values[key]
	delete(f.values, key)
	if secretKey.MatchString(value) { // which any other complaint would quote
		f.failf("%s runs into the next line: remove the backslash at its end", key)
		return ""
	}
	if strings.ContainsRune(value, utf8.RuneError) {
		f.failf("%s is not UTF-8: save the file as that", key)
	}
	// A path would be taken with either, and name another place.
	if strings.HasPrefix(value, `"`) && strings.HasSuffix(value, `"`) {
		f.notef("%s is in quotes, which are part of its value", key)
	}
	if strings.Contains(value, " #") || strings.Contains(value, "\t#") {
		f.notef("%s has a #, which is part of its value: a comment needs a line of its own", key)
	}
	for _, other := range f.keysUnder("") {
		if strings.EqualFold(other, key) {
			f.notef("%q has no effect: the key is spelt %s", other, key)
		}
	}
	return value
}

// untaken leaves out keys without a value: one may be a password that slipped onto a
// line of its own, where the padding of base64 passes for a value.
func (f *file) untaken() []string {
	return slices.DeleteFunc(f.keysUnder(""), func(key string) bool { return strings.Trim(f.values[key], "=") == "" })
}

// list takes a key whose items are parted by commas or blanks.
func (f *file) list(key string) []string {
	return strings.Fields(strings.ReplaceAll(f.text(key), ",", " "))
}

// keysUnder returns the keys with a prefix that are left.
func (f *file) keysUnder(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.values)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

func (f *file) flag(key string, unset bool) bool {
	switch value := f.text(key); strings.ToLower(value) {
	case "":
		return unset
	case "true":
		return true
	case "false":
		return false
	default:
		f.failf("%s is %q, and must be true or false", key, value)
		return unset
	}
}

// number takes a key that is decimal, or hexadecimal after 0x.
func (f *file) number(key string, unset, least, most int64) int64 {
	value := f.text(key)
	if value == "" {
		return unset
	}
	digits, base := value, 10
	if hex, ok := strings.CutPrefix(strings.ToLower(value), "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseInt(digits, base, 64)
	if err != nil || n < least || n > most {
		f.failf("%s is %q, and must be a whole number from %d to %d", key, value, least, most)
		return unset
	}
	return n
}
