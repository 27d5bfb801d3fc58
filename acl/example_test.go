package acl_test

import (
	"fmt"
	"log"

	"github.com/zooid/zooid/acl"
)

func Example() {
	asked, err := acl.Parse("auth::cdrwa, ip:10.0.0.0/8:r")
	if err != nil {
		log.Fatal(err)
	}
	alice := acl.Caller{acl.DigestIdentity("alice:secret")}
	stored, err := asked.FixUp(alice)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(stored.Masked())

	neighbour := acl.Caller{{Scheme: acl.IP, ID: "10.1.2.3"}}
	fmt.Println(stored.Allows(neighbour, acl.Read), stored.Allows(neighbour, acl.Write))
	// Output:
	// digest:alice:x:cdrwa,ip:10.0.0.0/8:r
	// true false
}
