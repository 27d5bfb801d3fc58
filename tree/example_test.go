package tree_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/tree"
)

func Example() {
	t := tree.New()
	results, err := t.Multi(&tree.Txn{Zxid: 1, Session: 42}, []tree.Op{
		{Kind: tree.Create, Path: "/workers", ACL: acl.Open()},
		{Kind: tree.Create, Path: "/workers/w-", ACL: acl.Open(), Mode: tree.EphemeralSequential},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("joined as", results[1].Path)

	t.DeleteEphemerals(&tree.Txn{Zxid: 2, Session: 42})
	for _, change := range t.Changes() {
		if change.Kind == tree.ChildrenChanged {
			fmt.Println(change.Path, "now has", change.Stat.NumChildren, "children")
		}
	}
	// Output:
	// joined as /workers/w-0000000000
	// /workers now has 0 children
}

func ExampleDataTree_Freeze() {
	t := tree.New()
	view := t.Freeze()
	if _, err := t.Apply(&tree.Txn{Zxid: 1}, &tree.Op{Kind: tree.Create, Path: "/late", ACL: acl.Open()}); err != nil {
		log.Fatal(err)
	}

	var snapshot bytes.Buffer
	if _, err := view.WriteTo(&snapshot); err != nil {
		log.Fatal(err)
	}
	restored, err := tree.Load(&snapshot)
	if err != nil {
		log.Fatal(err)
	}
	_, err = restored.Exists(nil, "/late")
	fmt.Println(err)
	// Output: znode does not exist
}
