package core_test

// A script in testdata tells one story of the protocol. It is made of paragraphs, and each
// has comments, commands, and then, after a line of dashes, the trace that they must give.
// A paragraph without dashes sets the scene, and its trace is not compared.
//
//	cluster NODES VOTERS    blank nodes, of which the first are listed as voters
//	bring-up                start, connect and run them all
//	start ID...
//	connect [ID...]         each pair that has no working connection
//	run [ID...]             until these nodes have nothing left to do; the others stand still
//	send FROM TO            what one node has for another, and nothing else
//	crash ID, wipe ID       the others notice at once
//	isolate ID              the others hang up, and the node does not notice
//	propose ID DATA
//	barrier ID
//	change ID VOTER...
//	snapshot ID             and purge the log
//	force-leading ID
//	force-following ID LEADER
//	status                  a line for each node

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the expected output of the scripts")

const dashes = "\n----"

func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			want := strings.ReplaceAll(string(content), "\r\n", "\n")
			got := play(t, want)
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
				return
			}
			require.Equal(t, want, got, "If the change is meant, run the test with -update, and see that the comments still hold.")
		})
	}
}

type player struct {
	*cluster
	t      *testing.T
	output strings.Builder
}

// play returns the script with the traces that it gives now.
func play(t *testing.T, script string) string {
	p := &player{t: t}
	var paragraphs []string
	for paragraph := range strings.SplitSeq(strings.TrimSpace(script), "\n\n") {
		commands, _, compared := strings.Cut(paragraph, dashes)
		p.output.Reset()
		for line := range strings.SplitSeq(commands, "\n") {
			words := strings.Fields(line)
			if len(words) == 0 || strings.HasPrefix(line, "#") {
				continue
			}
			err := firstViolation(func() { p.do(words[0], words[1:]) })
			require.NoError(t, err, "at %q, after:\n%s", line, &p.output)
		}
		if compared {
			commands += dashes + "\n" + p.output.String()
		}
		paragraphs = append(paragraphs, strings.TrimSpace(commands))
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

func (p *player) numbers(words []string) (numbers []int) {
	for _, word := range words {
		number, err := strconv.Atoi(word)
		require.NoError(p.t, err)
		numbers = append(numbers, number)
	}
	return numbers
}

// named returns the nodes with the given ids, or all if there are none.
func (p *player) named(ids ...string) (nodes []*node) {
	if len(ids) == 0 {
		return p.nodes
	}
	for _, id := range p.numbers(ids) {
		nodes = append(nodes, p.node(id))
	}
	return nodes
}

func (p *player) do(command string, args []string) {
	switch command {
	case "cluster":
		sizes := p.numbers(args)
		p.cluster = newCluster(sizes[0], sizes[1])
		p.trace = &tracer{out: &p.output}
	case "bring-up":
		p.bringUp()
	case "start":
		for _, n := range p.named(args...) {
			p.start(n)
		}
	case "connect":
		p.connectAll(p.named(args...)...)
	case "run":
		p.run(p.named(args...)...)
	case "status":
		fmt.Fprintln(&p.output, p.describe())
	default:
		require.NotEmpty(p.t, args, "%q is not a command, or needs a node", command)
		p.doAt(p.named(args[0])[0], command, args[1:])
	}
}

func (p *player) doAt(n *node, command string, args []string) {
	switch command {
	case "crash":
		p.crash(n)
		p.hangUpOn(n)
	case "wipe":
		p.wipe(n)
		p.hangUpOn(n)
	case "isolate":
		p.hangUpOn(n)
	case "send":
		p.transmit(n, p.named(args[0])[0])
	case "propose":
		p.propose(n, args[0])
	case "barrier":
		p.askBarrier(n)
	case "change":
		p.askChange(n, p.numbers(args)...)
	case "snapshot":
		p.takeSnapshot(n, true)
	case "force-leading":
		p.forceLeading(n)
	case "force-following":
		p.forceFollowing(n, p.named(args[0])[0])
	default:
		p.t.Fatalf("%q is not a command", command)
	}
}

func (p *player) hangUpOn(n *node) {
	for _, other := range p.nodes {
		p.hangUp(other, n)
	}
}
