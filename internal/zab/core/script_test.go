package core_test

// Each script in testdata shows one scenario of the protocol. A script consists of paragraphs. A paragraph has
// comments and commands, followed by a line of dashes and the trace that the commands must produce. A paragraph
// without dashes is setup, and its trace is not compared.
//
//	cluster NODES VOTERS       create empty, stopped nodes; the first VOTERS of them are listed as voters
//	bring-up                   start, connect and run all the nodes
//	start ID...                start the nodes
//	connect [ID...]            connect each pair of the nodes that has no working connection
//	run [ID...]                run the nodes until they have nothing left to do; the others do not run
//	send FROM TO               deliver the messages that FROM has for TO, and do nothing else
//	crash ID                   crash the node; the others notice at once
//	wipe ID                    crash the node, and give it an empty disk
//	isolate ID                 close the others' connections to the node, which does not notice
//	propose ID DATA            propose a record at the node
//	barrier ID                 ask for a barrier at the node
//	change ID VOTER...         request a new set of voters at the node
//	snapshot ID                take a snapshot, and purge the log
//	force-leading ID           call Core.ForceLeading
//	force-following ID LEADER  call Core.ForceFollowing
//	status                     print a line for each node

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
			require.Equal(t, want, got,
				"If the change is intended, run the test with -update, and check that the script's comments still hold.")
		})
	}
}

// A player runs the commands of a script.
type player struct {
	*cluster
	t      *testing.T
	output strings.Builder
}

// play runs a script, and returns it with each expected trace replaced by the actual one.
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

// named returns the nodes with the given ids, or all the nodes if no id is given.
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
		p.othersHangUpOn(n)
	case "wipe":
		p.wipe(n)
		p.othersHangUpOn(n)
	case "isolate":
		p.othersHangUpOn(n)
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

func (p *player) othersHangUpOn(n *node) {
	for _, other := range p.nodes {
		p.hangUp(other, n)
	}
}
