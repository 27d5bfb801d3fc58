package zoocfg

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A JAAS file is sections such as
//
//	Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_bob="secret"; };
var jaasToken = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|[{};=]|[^\s{};="]+|"`)

// readJAAS returns the passwords of the section Server, by user. No error repeats any
// of the file's text.
func readJAAS(path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	users, err := parseJAAS(text)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return users, nil
}

func parseJAAS(text string) (map[string]string, error) {
	users := map[string]string{}
	var section string
	var words []string // since the last brace or semicolon
	for _, token := range jaasToken.FindAllString(text, -1) {
		switch {
		case strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*"):
		case token == `"`:
			return nil, errors.New("a quote is not closed")
		case token == "{" && (section != "" || len(words) != 1), token == "}" && section == "":
			return nil, errors.New("a section must be NAME { MODULE required OPTION=VALUE ...; };")
		case token == "{":
			section, words = unquote(words[0]), nil
		case token == ";" || token == "}":
			if section == "Server" && len(words) > 0 {
				if err := addUsers(users, words); err != nil {
					return nil, err
				}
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
	return users, nil
}

// addUsers takes one module's entry: its class, its flag and its options.
func addUsers(users map[string]string, entry []string) error {
	if strings.Contains(entry[0], "Krb5") {
		return errors.New("the section Server asks for Kerberos, and zooid has only DIGEST-MD5")
	}
	if !strings.HasSuffix(entry[0], ".DigestLoginModule") && !strings.HasSuffix(entry[0], ".PlainLoginModule") || len(entry) < 2 {
		return errors.New("the section Server must use org.apache.zookeeper.server.auth.DigestLoginModule")
	}
	for options := entry[2:]; len(options) > 0; options = options[3:] {
		if len(options) < 3 || options[1] != "=" {
			return errors.New("the options of the section Server must be NAME=VALUE")
		}
		if user, ok := strings.CutPrefix(unquote(options[0]), "user_"); ok {
			users[user] = unquote(options[2])
		}
	}
	return nil
}

func unquote(token string) string {
	if !strings.HasPrefix(token, `"`) {
		return token
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`).Replace(token[1 : len(token)-1])
}
