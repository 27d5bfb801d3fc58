// Package compat checks zooid against Apache ZooKeeper and its stock clients.
//
// It holds only tests, which build zooid and run it as separate processes.
// They need the Debian packages in packages.txt. README.md lists the checks.
package compat
