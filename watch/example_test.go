package watch_test

import (
	"fmt"

	"github.com/zooid/zooid/watch"
)

func Example() {
	var watches watch.Registry[string]
	watches.Add("once", "/config/port", watch.Data)
	watches.Add("cache", "/config", watch.Recursive)

	mayRead := func(string) bool { return true }
	fmt.Println(watches.Trigger(watch.DataChanged, "/config/port", mayRead))
	fmt.Println(watches.Trigger(watch.DataChanged, "/config/port", mayRead))
	// Output:
	// [once cache]
	// [cache]
}
