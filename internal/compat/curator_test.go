package compat

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestCuratorsRecipesOutliveTheLeader(t *testing.T) {
	f := startFailover(t)
	curator := converse(t, exec.Command("java", append(strings.Fields(briefJVM),
		"-cp", "/usr/share/java/slf4j-nop.jar:/usr/share/java/curator-recipes.jar",
		"testdata/Recipes.java", f.stayAddr, f.moveAddr, fmt.Sprint(sessionTimeout.Milliseconds()))...))
	curator.await("ready for the kill")

	f.killLeader()
	f.outlastTimeout()

	curator.ask("go on", "all checks passed")
}
