package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

// listWindow is how many requests for children the tree command keeps in flight.
const listWindow = 4096

func treeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [PATH]",
		Short: "Draw a subtree",
		Long:  "Draw a subtree. It is read znode by znode, so under concurrent writes it is not a snapshot.",
		Args:  cobra.MaximumNArgs(1),
	}
	out := outputFlags(cmd)
	depth := cmd.Flags().Uint("depth", 0, "how many levels to show below PATH; 0 is all")
	return onZnode(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		root := &subtree{path: pathOrRoot(args)}
		bar := countProgress(cmd, "reading", unknownTotal)
		denied, err := root.load(ctx, c, *depth, func(n int) { _ = bar.Add(n) })
		_ = bar.Close()
		if err != nil {
			return err
		}
		if root.err != nil {
			return root.err
		}
		if out.json {
			err = root.printJSON(out)
		} else {
			err = out.printLines(nil, root.draw([]string{root.path}, "")...)
		}
		if err == nil && denied > 0 {
			err = fmt.Errorf("%d of the znodes could not be listed: %w", denied, client.ErrNoAuth)
		}
		return err
	})
}

// A subtree is a znode, and the descendants that have been read.
type subtree struct {
	path     string
	stat     tree.Stat
	err      error // ErrNoNode if the znode was deleted meanwhile, or ErrNoAuth if it may not be listed
	children []*subtree
}

// load reads the descendants of s, and returns how many znodes it was not allowed to list. It reads breadth
// first, so that many requests are in flight whatever the shape of the tree.
func (s *subtree) load(
	ctx context.Context, c *client.Client, maxDepth uint, progress func(int),
) (denied int, err error) {
	level := []*subtree{s}
	for depth := uint(0); len(level) > 0; depth++ {
		var next []*subtree
		for window := range slices.Chunk(level, listWindow) {
			listings := make([]*client.Pending[client.Listing], len(window))
			for i, parent := range window {
				listings[i] = c.ChildrenAsync(ctx, parent.path)
			}
			for i, parent := range window {
				listing, err := listings[i].Wait(ctx)
				parent.stat = listing.Stat
				parent.err = err
				switch {
				case errors.Is(err, client.ErrNoAuth):
					denied++
				case err != nil && !errors.Is(err, client.ErrNoNode):
					return 0, err
				case maxDepth == 0 || depth < maxDepth:
					for _, name := range slices.Sorted(slices.Values(listing.Names)) {
						parent.children = append(parent.children, &subtree{path: path.Join(parent.path, name)})
					}
					next = append(next, parent.children...)
				}
			}
			progress(len(window))
		}
		level = next
	}
	return denied, nil
}

// remaining returns the children that were not deleted while the tree was being read.
func (s *subtree) remaining() []*subtree {
	deleted := func(child *subtree) bool { return errors.Is(child.err, client.ErrNoNode) }
	return slices.DeleteFunc(slices.Clone(s.children), deleted)
}

// draw appends one line for each descendant of s to lines.
func (s *subtree) draw(lines []string, indent string) []string {
	children := s.remaining()
	for i, child := range children {
		name := path.Base(child.path)
		fork, below := "├── ", "│   "
		if i == len(children)-1 {
			fork, below = "└── ", "    "
		}
		if child.err != nil {
			name += "  (denied)"
		}
		lines = child.draw(append(lines, indent+fork+name), indent+below)
	}
	return lines
}

func (s *subtree) printJSON(out *output) error {
	shown := struct {
		Path   string     `json:"path"`
		Stat   *shownStat `json:"stat,omitempty"`
		Denied bool       `json:"denied,omitempty"`
	}{Path: s.path, Denied: s.err != nil}
	if !shown.Denied {
		shown.Stat = newShownStat(s.stat)
	}
	if err := out.printJSON(shown); err != nil {
		return err
	}
	for _, child := range s.remaining() {
		if err := child.printJSON(out); err != nil {
			return err
		}
	}
	return nil
}
