package zoocfg

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads UTF-8, or what a byte-order mark says.
func readText(path string) (string, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	return string(text), err
}

// A file holds the keys that nobody has taken yet, and the faults found in the others.
type file struct {
	values map[string]string
	faults []error
	notes  []string
}

// read adds a properties file's keys. Those that ZooKeeper takes as JVM flags may keep
// their prefix.
func (f *file) read(path string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	p, err := loader.LoadBytes([]byte(text))
	if err != nil {
		return fmt.Errorf("%q: %w", path, err)
	}
	for _, key := range p.Keys() {
		value, _ := p.Get(key)
		f.values[strings.TrimPrefix(strings.TrimSpace(key), "zookeeper.")] = strings.TrimSpace(value)
	}
	return nil
}

func (f *file) failf(format string, args ...any) {
	f.faults = append(f.faults, fmt.Errorf(format, args...))
}

func (f *file) notef(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *file) err() error { return errors.Join(f.faults...) }

// text takes a key. An empty value is as good as none.
func (f *file) text(key string) string {
	defer delete(f.values, key)
	return f.values[key]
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
	case "true", "yes":
		return true
	case "false", "no":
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
