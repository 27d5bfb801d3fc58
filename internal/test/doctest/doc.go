// Package doctest holds the tests of the documentation: the README, the manual, the examples and the doc comments.
package doctest
