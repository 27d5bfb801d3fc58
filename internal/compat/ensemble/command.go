package ensemble

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// A Command is a program and its arguments. With the path of a zoo.cfg appended, it runs one server in the
// foreground.
type Command []string

// Apache is the command for Debian's Apache ZooKeeper. root is the repository's directory.
func Apache(root string) Command {
	return Command{filepath.Join(root, "internal", "compat", "zookeeper-server")}
}

// BuildZooid builds zooid from the repository at root, into dir, and returns the Command for "zooid serve".
func BuildZooid(ctx context.Context, root, dir string) (Command, error) {
	program, err := filepath.Abs(filepath.Join(dir, "zooid"))
	if err != nil {
		return nil, err
	}
	build := exec.CommandContext(ctx, "go", "build", "-C", root, "-o", program, "./cmd/zooid")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building zooid: %w\n%s", err, out)
	}
	return Command{program, "serve"}, nil
}
