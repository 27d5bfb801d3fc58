package acl

import (
	"strconv"
	"strings"
)

// Perms is a set of permissions, with ZooKeeper's bit values.
type Perms int32

// The permissions. Create and Delete apply to the children of a znode. Deleting a znode requires Delete on its
// parent, and no permission on the znode itself.
const (
	Read   Perms = 1 << iota // get the data, the Stat, the children and the ACL
	Write                    // set the data
	Create                   // create a child
	Delete                   // delete a child
	Admin                    // set the ACL, and get it unmasked

	All = Read | Write | Create | Delete | Admin
)

const (
	lettersByBit     = "rwcda"
	lettersAsPrinted = "cdrwa"
)

// String returns the letters from "cdrwa" for the permissions in p. ZooKeeper accepts any number as a set of
// permissions, so a set with unknown bits is printed as "#" followed by its decimal value.
func (p Perms) String() string {
	if p&^All != 0 {
		return "#" + strconv.Itoa(int(p))
	}
	return strings.Map(func(letter rune) rune {
		if p&permOf(letter) == 0 {
			return -1
		}
		return letter
	}, lettersAsPrinted)
}

// parsePerms reverses String. It accepts the letters in any order.
func parsePerms(text string) (p Perms, ok bool) {
	if digits, ok := strings.CutPrefix(text, "#"); ok {
		n, err := strconv.ParseInt(digits, 10, 32)
		return Perms(n), err == nil
	}
	for _, letter := range text {
		if permOf(letter) == 0 {
			return 0, false
		}
		p |= permOf(letter)
	}
	return p, true
}

// permOf returns the permission that a letter stands for, or 0.
func permOf(letter rune) Perms {
	if bit := strings.IndexRune(lettersByBit, letter); bit >= 0 {
		return 1 << bit
	}
	return 0
}
