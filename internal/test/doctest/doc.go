// Package doctest holds the tests of the README, the other pages and the examples.
package doctest
