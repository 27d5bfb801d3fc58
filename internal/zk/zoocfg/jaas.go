package zoocfg

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A JAAS file is sections such as
//
//	Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_bob="secret"; };
//
// The groups are a token, and a character that can begin none.
var jaasToken = regexp.MustCompile(`\s+|//.*|/\*(?s:.*?)\*/|("(?:[^"\\\n]|\\.)*"|[{};=]|[\pL\pN_$*.-]+)|(.)`)

// readJAAS returns the passwords in a section, by user. No error repeats any of the
// file's text.
func readJAAS(path, section string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	sections, err := parseJAAS(text)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	if len(sections[section]) == 0 {
		return nil, fmt.Errorf("%q has no section %q", path, section)
	}
	users := map[string]string{}
	for _, module := range sections[section] {
		if err := module.addUsers(users); err != nil {
			return nil, fmt.Errorf("%q: the section %q %w", path, section, err)
		}
	}
	return users, nil
}

// A loginModule is the tokens of one entry: its class, its flag and its options.
type loginModule []string

func parseJAAS(text string) (map[string][]loginModule, error) {
	sections := map[string][]loginModule{}
	var section string
	var words []string // since the last brace or semicolon
	line := 1
	for _, match := range jaasToken.FindAllStringSubmatch(text, -1) {
		switch token, stray := match[1], match[2]; {
		case stray != "":
			return nil, fmt.Errorf(`line %d has a stray character: values go between two " on one line, and comments after //`, line)
		case token == "":
			line += strings.Count(match[0], "\n")
		case token == "{" && (section != "" || len(words) != 1), token == "}" && section == "":
			return nil, fmt.Errorf("line %d: a section must be NAME { MODULE required OPTION=VALUE ...; };", line)
		case token == "{":
			section, words = strings.Trim(words[0], `"`), nil
		case token == ";" || token == "}":
			if len(words) > 0 {
				sections[section] = append(sections[section], words)
			}
			if words = nil; token == "}" {
				section = ""
			}
		default:
			words = append(words, token)
		}
	}
	if section != "" || len(words) > 0 {
		return nil, errors.New("it ends in the middle of a section")
	}
	return sections, nil
}

// addUsers returns errors that continue a sentence about the section.
func (m loginModule) addUsers(users map[string]string) error {
	switch class := m[0]; {
	case strings.Contains(class, "Krb5"):
		return errors.New("asks for Kerberos, and zooid has only DIGEST-MD5")
	case len(m) < 2, !strings.HasSuffix(class, ".DigestLoginModule") && !strings.HasSuffix(class, ".PlainLoginModule"):
		return errors.New("must be one entry that begins: org.apache.zookeeper.server.auth.DigestLoginModule required")
	}
	for option := range slices.Chunk(m[2:], 3) {
		if len(option) < 3 || option[1] != "=" {
			return errors.New("has an option that is not NAME=VALUE")
		}
		user, isUser := strings.CutPrefix(strings.Trim(option[0], `"`), "user_")
		if !isUser {
			continue
		}
		password, err := option[2], error(nil)
		if strings.HasPrefix(password, `"`) {
			password, err = strconv.Unquote(password)
		}
		switch {
		case err != nil:
			return errors.New("has a password with a backslash that should be doubled")
		case strings.ContainsRune(password, utf8.RuneError):
			return errors.New("has a password that is not UTF-8: save the file as that")
		case strings.Contains(password, "${"):
			// Java would put a property there. Taken as it stands, it is easy to guess.
			return errors.New("has ${...} in a password, which zooid does not expand")
		}
		users[user] = password
	}
	return nil
}
