package main

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
)

// seedsFile holds the seed that last caught each bug. It only saves time: a seed that no longer
// catches its bug is followed by a search.
const seedsFile = "internal/test/sim/plant/seeds.json"

// readSeeds returns the seeds by the name of their bug.
func readSeeds() (map[string]uint64, error) {
	encoded, err := os.ReadFile(seedsFile)
	if err != nil {
		return nil, err
	}
	seeds := map[string]uint64{}
	return seeds, json.Unmarshal(encoded, &seeds)
}

// writeSeeds leaves out the bugs that are gone, or that a Go test catches.
func writeSeeds(seeds map[string]uint64) error {
	maps.DeleteFunc(seeds, func(name string, _ uint64) bool {
		return !slices.ContainsFunc(bugs, func(b bug) bool {
			_, seeded := b.check.(seededCheck)
			return seeded && b.name == name
		})
	})
	encoded, err := json.MarshalIndent(seeds, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(seedsFile, append(encoded, '\n'), 0o600)
}
