package txnlog_test

import (
	"fmt"
	"log"

	"github.com/zooid/zooid/txnlog"
)

// What Append has acknowledged survives a power cut.
func Example() {
	disk := txnlog.NewMemFS()
	l, err := txnlog.Open("data", txnlog.Options{FS: disk})
	if err != nil {
		log.Fatal(err)
	}
	defer l.Close()
	err = l.Append([]txnlog.Record{
		{Zxid: txnlog.NewZxid(1, 1), Data: []byte("create /a")},
		{Zxid: txnlog.NewZxid(1, 2), Data: []byte("delete /a")},
	}, 0)
	if err != nil {
		log.Fatal(err)
	}

	restarted, err := txnlog.Open("data", txnlog.Options{FS: disk.AfterCrash(nil)})
	if err != nil {
		log.Fatal(err)
	}
	defer restarted.Close()
	found := restarted.Recovered()
	records, err := restarted.Read(found.Snapshot, found.Ends[len(found.Ends)-1], 1<<20)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range records {
		fmt.Printf("%v %s\n", r.Zxid, r.Data)
	}
	// Output:
	// 1.1 create /a
	// 1.2 delete /a
}
