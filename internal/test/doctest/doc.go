// Package doctest holds the tests of the README, the other pages, the examples and what go doc shows.
package doctest
