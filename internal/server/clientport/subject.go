package clientport

import (
	"encoding/asn1"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An attributeSET is one part of an X.500 name. The suffix tells asn1 its tag.
type attributeSET []struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// keywords is those of RFC 2253. Package pkix has another set, without DC and UID.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

var (
	specialPattern    = regexp.MustCompile(`[,=+<>#;"\\]`)
	outerBlankPattern = regexp.MustCompile(`^ +| +$`)
)

// subjectName writes a certificate's subject as Java does, which is how ZooKeeper's
// users have it in their ACLs.
func subjectName(der []byte) (string, error) {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(der, &sets); err != nil {
		return "", err
	}
	var parts []string
	for _, set := range slices.Backward(sets) {
		var pairs []string
		for _, a := range set {
			pairs = append(pairs, attribute(a.Type.String(), a.Value.FullBytes))
		}
		parts = append(parts, strings.Join(pairs, "+"))
	}
	return strings.Join(parts, ","), nil
}

func attribute(oid string, der []byte) string {
	keyword, known := keywords[oid]
	if !known {
		return fmt.Sprintf("%s=#%x", oid, der)
	}
	var text string
	if _, err := asn1.Unmarshal(der, &text); err != nil {
		return fmt.Sprintf("%s=#%x", keyword, der)
	}
	return keyword + "=" + outerBlankPattern.ReplaceAllStringFunc(specialPattern.ReplaceAllString(text, `\$0`), func(blanks string) string {
		return strings.Repeat(`\ `, len(blanks))
	})
}
