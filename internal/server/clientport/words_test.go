package clientport_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/tree"
	"github.com/zooid/zooid/watch"
)

func allWords(c *embed.Config) { c.ClientPort.FourLetterWords = []string{"*"} }

func TestOnlyListedWordsAreAnswered(t *testing.T) {
	onSite(t, 1, func(c *embed.Config) { c.ClientPort.FourLetterWords = []string{"ruok"} }, func(s *site) {
		require.Equal(s, "imok", s.word("a", "ruok"))
		require.Contains(s, s.word("a", "srvr"), "\nMode: standalone\nNode count: 5\n")
		require.Equal(s, "dump is not executed because it is not in the whitelist.\n", s.word("a", "dump"))
		require.Empty(s, s.word("a", "nope"))
	})
}

func TestWordsDescribeTheNode(t *testing.T) {
	onSite(t, 3, allWords, func(s *site) {
		leader, follower, _ := s.roles()
		c := s.connect(leader)
		c.want(ok, create("/mine", tree.Ephemeral, acl.Open()))
		c.want(ok, addWatch("/mine", watch.Persistent))
		c.want(ok, addWatch("/\x1b[2J", watch.Persistent))
		time.Sleep(time.Second)
		id := fmt.Sprintf("%#x", c.Session)

		for word, want := range map[string]string{
			"isro": "rw",
			"envi": "Environment:\nzookeeper.version=3.9.",
			"srvr": "\nReceived: 3\nSent: 3\n",
			"stat": "\nClients:\n /",
			"cons": "(queued=0,recved=3,sent=3,sid=" + id + ",",
			"mntr": "\nzk_synced_followers\t2\n",
			"conf": "\nmembership: \nserver.1=",
			"dump": "Sessions with Ephemerals (1):\n" + id + ":\n\t/mine\n",
			"wchs": "1 connections watching 2 paths\nTotal watches:2\n",
			"wchc": id + "\n\t\"/\\x1b[2J\"\n\t/mine\n\n",
			"wchp": "/mine\n\t" + id + "\n",
		} {
			require.Contains(s, s.word(leader, word), want)
		}
		require.Contains(s, s.word(follower, "mntr"), "\nzk_server_state\tfollower\n")
		require.Equal(s, s.word(leader, "hash"), s.word(follower, "hash"))
		s.word(leader, "srst")
		require.Contains(s, s.word(leader, "srvr"), "\nReceived: 0\n")
		s.word(leader, "crst")
		require.Contains(s, s.word(leader, "cons"), "recved=0,")
	})
}

func TestNodeWithoutAQuorumIsAliveAndNotServing(t *testing.T) {
	onSite(t, 3, allWords, func(s *site) {
		s.peers.Isolate("a")
		time.Sleep(5 * time.Second)
		require.Equal(s, "imok", s.word("a", "ruok"))
		require.Equal(s, "null", s.word("a", "isro"))
		require.Equal(s, "This ZooKeeper instance is not currently serving requests\n", s.word("a", "srvr"))
	})
}
