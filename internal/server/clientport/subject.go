package clientport

import (
	"encoding/asn1"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An attributeSET is one relative distinguished name of an X.500 name. The suffix SET makes package asn1
// expect the SET tag.
type attributeSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// keywords maps object identifiers to the attribute names of RFC 2253. Package pkix uses a different set,
// which lacks DC and UID.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST",
	"2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

var (
	specialPattern    = regexp.MustCompile(`[,=+<>#;"\\]`)
	outerSpacePattern = regexp.MustCompile(`^ +| +$`)
)

// subjectName formats a certificate's DER-encoded subject as Java does, because that is the form in existing
// ZooKeeper ACLs.
func subjectName(der []byte) (string, error) {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(der, &sets); err != nil {
		return "", err
	}
	var parts []string
	for _, set := range slices.Backward(sets) {
		var pairs []string
		for _, a := range set {
			pairs = append(pairs, formatAttribute(a.Type.String(), a.Value.FullBytes))
		}
		parts = append(parts, strings.Join(pairs, "+"))
	}
	return strings.Join(parts, ","), nil
}

// formatAttribute returns "type=value". The value is in hexadecimal if the type is unknown or the value is
// not a string.
func formatAttribute(oid string, der []byte) string {
	keyword, known := keywords[oid]
	if !known {
		return fmt.Sprintf("%s=#%x", oid, der)
	}
	var text string
	if _, err := asn1.Unmarshal(der, &text); err != nil {
		return fmt.Sprintf("%s=#%x", keyword, der)
	}
	text = specialPattern.ReplaceAllString(text, `\$0`)
	text = outerSpacePattern.ReplaceAllStringFunc(text, func(spaces string) string {
		return strings.Repeat(`\ `, len(spaces))
	})
	return keyword + "=" + text
}
