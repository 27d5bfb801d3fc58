package main

import "github.com/zooid/zooid/client"

// The interfaces through which a feature can be used: an in-process client, client.Dial, and the zooid command.
const (
	inProcess = "inprocess"
	dial      = "dial"
	command   = "command"
)

// A feature is measured at each of two sizes, through each of its interfaces.
type feature struct {
	name         string
	via          []string // the interfaces: inProcess, dial or command
	small, large int
	counts       string // what the sizes count
	setup        setup
	run          func(*trial)
}

func features() []feature {
	var (
		all     = []string{inProcess, dial, command}
		clients = all[:2]
		local   = all[:1]
		remote  = all[1:2]
		shell   = all[2:]
	)
	const k, m = 1000, 1000_000
	// Each call through the command starts a process, so far fewer calls are made that way.
	calls := func(name string, s setup, run func(*trial)) []feature {
		return []feature{{name, clients, 20 * k, 200 * k, "calls", s, run}, {name, shell, 4, 40, "calls", s, run}}
	}
	list := calls("leader", setup{}, plainCalls)
	list = append(list, calls("follower", setup{onFollower: true}, plainCalls)...)
	list = append(list, calls("five-nodes", setup{nodes: 5}, plainCalls)...)
	list = append(list, calls("digest", setup{digest: true}, callsWithACL)...)
	list = append(list, calls("tls", setup{tls: true}, plainCalls)...)
	list = append(list, calls("sequential", setup{}, sequential)...)
	return append(list, []feature{
		{"values", all, 1, k, "B", setup{}, values},
		{"values", all, 100 * k, m, "B", setup{}, values},
		{"deep", all, client.MaxPathDepth / 10, client.MaxPathDepth, "names", setup{}, deepPaths},
		{"multi", clients, 100, 10 * k, "steps", setup{}, multi},
		{"children", all, 100 * k, m, "children", setup{}, children},
		{"deleteall", all, 20 * k, 200 * k, "znodes", setup{}, deleteAll},
		{"recursive", all, 20 * k, 200 * k, "znodes", setup{}, recursiveWatch},
		{"watches", clients, 100 * k, m, "watches", setup{}, manyWatches},
		{"sessions", local, 5 * k, 50 * k, "sessions", setup{}, sessions},
		// Both ends of each connection count against this process's descriptors.
		{"sessions", remote, 800, 8 * k, "sessions", setup{}, sessions},
		{"snapshots", clients, 100 * k, m, "znodes", setup{snapshotEvery: never}, latencyUnderLoad},
		{"snapshots", clients, 100 * k, m, "znodes", setup{snapshotEvery: 2 * k}, latencyUnderLoad},
		{"catch-up", local, 50 * k, 500 * k, "writes", setup{snapshotEvery: never}, catchUpByDiff},
		{"catch-up", local, 100 * k, m, "znodes", setup{snapshotEvery: 2 * k}, catchUpBySnap},
		{"znodes", local, m, 10 * m, "znodes", setup{nodes: 1}, manyZnodes},
		{"idle", local, 10 * k, 100 * k, "znodes", setup{}, idle},
	}...)
}
