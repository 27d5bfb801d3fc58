// Package upgrade tests the upgrade from the released version to the version in the working tree. It covers a
// running ensemble, data directories and backups. The package has only tests.
package upgrade
