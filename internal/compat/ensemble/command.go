package ensemble

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// A Command runs one server in the foreground, given the path of a zoo.cfg as a further argument.
type Command []string

// Apache is the command for Debian's Apache ZooKeeper. root is the repository's directory.
func Apache(root string) Command {
	return Command{filepath.Join(root, "internal", "compat", "zookeeper-server")}
}

// BuildZooid builds zooid from the repository at root, into dir, and returns the command that serves.
func BuildZooid(ctx context.Context, root, dir string) (Command, error) {
	program, err := filepath.Abs(filepath.Join(dir, "zooid"))
	if err != nil {
		return nil, err
	}
	if out, err := exec.CommandContext(ctx, "go", "build", "-C", root, "-o", program, "./cmd/zooid").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building zooid: %w\n%s", err, out)
	}
	return Command{program, "serve"}, nil
}
