// Package upgrade tests that an ensemble, its directories and its backups pass from the
// released version to the working tree's. It has only tests.
package upgrade
