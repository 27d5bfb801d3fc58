package session_test

import (
	"fmt"
	"time"

	"github.com/zooid/zooid/session"
)

func Example() {
	sessions := session.NewTracker()
	sessions.Lead()

	// Every replica does this as it applies the record that opens the session.
	const server, token = 3, 42
	id := sessions.Open(server, 1000, session.Attachment{Token: token, Timeout: 10 * time.Second})
	fmt.Printf("%#016x\n", id)

	// Only the leader tracks timeouts.
	sessions.Renew(token, 5*time.Second)
	fmt.Println(len(sessions.Expire(14*time.Second)), "expired after 14 s")
	for _, s := range sessions.Expire(16 * time.Second) {
		// The leader proposes to close the session, and every replica applies that record.
		sessions.Close(s.Token)
	}
	fmt.Println(sessions.Len(), "left after 16 s")
	// Output:
	// 0x0300000003e80000
	// 0 expired after 14 s
	// 0 left after 16 s
}
