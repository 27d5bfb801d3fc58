package embed_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed"
)

func (m *machine) backup() []byte {
	m.site.Helper()
	var saved bytes.Buffer
	require.NoError(m.site, m.Backup(m.site.within(longWait), &saved))
	return saved.Bytes()
}

// restore gives a stopped machine a new directory from a backup.
func (m *machine) restore(backup []byte, o embed.RestoreOptions) {
	m.site.Helper()
	m.dir = m.site.TempDir()
	_, err := embed.Restore(m.site.Context(), bytes.NewReader(backup), m.dir, o)
	require.NoError(m.site, err)
}

// lostEnsemble bootstraps three voters, takes a backup and stops them. It returns the backup, and new machines with
// the same addresses.
func (s *site) lostEnsemble() (backup []byte, replacements []*machine) {
	s.Helper()
	n1, n2, n3 := s.startThree()
	backup = n1.backup()
	s.stop(n1, n2, n3)
	return backup, s.machines(n1.peers)
}

func TestBackupRestoredOnEveryHostGivesOneEnsemble(t *testing.T) {
	restoreMethods := map[string]func(s *site, backup []byte, all []*machine){
		"with ids": func(_ *site, backup []byte, all []*machine) {
			for _, m := range all {
				m.restore(backup, embed.RestoreOptions{ID: m.id})
			}
		},
		"without ids": func(_ *site, backup []byte, all []*machine) {
			for _, m := range all {
				m.restore(backup, embed.RestoreOptions{})
				time.Sleep(time.Second)
			}
		},
		"on one host only": func(_ *site, backup []byte, all []*machine) {
			all[0].restore(backup, embed.RestoreOptions{})
		},
	}
	for name, restore := range restoreMethods {
		t.Run(name, func(t *testing.T) {
			onBothSites(t, func(s *site) {
				backup, all := s.lostEnsemble()
				restore(s, backup, all)
				s.start(all...)
				s.wantOneEnsemble(all...)
				s.wantQuorumWithoutEach(all...)
			})
		})
	}
}

func TestRestoredHostThatHasHeardOfTheNewEnsembleDoesNotStartAlone(t *testing.T) {
	onSite(t, false, func(s *site) {
		backup, all := s.lostEnsemble()
		for _, m := range all {
			m.restore(backup, embed.RestoreOptions{ID: m.id})
		}
		s.start(all[0], all[1])
		all[0].write("/since")
		// Node 3 hears only a node that has no leader, so it cannot join.
		all[1].stop()
		s.wantNoService(all[0], all[2].startWith(listOf("a", 3)))
		all[0].stop()

		s.wantNoService(all[2].start())
		all[2].wantReason("already started an ensemble from the same backup")
	})
}

func TestHostThatIsRestoredLateJoinsTheOthers(t *testing.T) {
	onBothSites(t, func(s *site) {
		backup, all := s.lostEnsemble()
		for _, m := range all {
			m.restore(backup, embed.RestoreOptions{ID: m.id})
		}
		s.wantNoService(all[0].start())
		all[0].wantReason("was restored", "majority of Peers", "same backup")

		all[1].start().write("/since")
		require.True(s, all[2].start().has("/since"))
		s.wantOneEnsemble(all...)
		s.wantQuorumWithoutEach(all...)
	})
}

func TestTwoDifferentBackupsAreNeverMixed(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, n2, n3 := s.startThree()
		earlier := n1.backup()
		n1.write("/later")
		later := n1.backup()
		s.stop(n1, n2, n3)

		n1.restore(earlier, embed.RestoreOptions{})
		n2.restore(later, embed.RestoreOptions{})
		s.start(n1, n2)
		s.wantNoService(n1, n2)
		n2.wantReason("same backup")

		n3.restore(earlier, embed.RestoreOptions{})
		n3.start()
		s.wantOneEnsemble(n1, n3)
		require.False(s, n1.has("/later"))
		s.wantNoService(n2)
	})
}

func TestRescuedNodeRefusesToServeWhileTheOthersRun(t *testing.T) {
	lists := map[string]map[int]string{"same list": listOf("a", 1, 2, 3), "list of one": listOf("a", 1), "standalone": nil}
	for name, list := range lists {
		t.Run(name, func(t *testing.T) {
			onBothSites(t, func(s *site) {
				all := s.machines(listOf("a", 1, 2, 3))
				n1 := all[0]
				n1.dir = s.TempDir()
				s.bootstrap(all...)
				check := all[1].watchForDisruption()

				n1.stop()
				rescued := s.TempDir()
				_, err := embed.Rescue(s.Context(), n1.dir, rescued, embed.RestoreOptions{})
				require.NoError(s, err)
				n1.dir = rescued
				n1.peers = list
				n1.configure = func(cfg *embed.Config) { cfg.Observer = false }
				s.wantNoService(n1.start())
				n1.wantReason("another ensemble", "empty directory")
				check()

				n1.dir = s.TempDir()
				n1.startWith(all[1].peers)
				s.wantOneEnsemble(all...)
			})
		})
	}
}

func TestTokensGrowWhenOneBackupIsRestoredTwice(t *testing.T) {
	for _, ids := range [][]int{{1}, {1, 2, 3}} {
		t.Run(fmt.Sprint(len(ids), " voters"), func(t *testing.T) {
			onBothSites(t, func(s *site) {
				all := s.machines(listOf("a", ids...))
				s.bootstrap(all...)
				backup := all[0].backup()
				highest := all[0].token()
				restoreTwice := func() {
					for range 2 {
						s.stop(all...)
						for _, m := range all {
							m.restore(backup, embed.RestoreOptions{})
						}
						s.start(all...)
						token := all[0].token()
						require.Greater(s, token, highest)
						highest = all[0].token()
					}
				}
				restoreTwice()

				// The epoch of a newly restored ensemble comes from the clock. Tokens must also grow when a backup
				// of such an ensemble is restored at once.
				backup = all[0].backup()
				restoreTwice()
				backup = all[0].backup()
				restoreTwice()
			})
		})
	}
}

func TestTokensGrowWhenAStandaloneNodeIsRestoredTwice(t *testing.T) {
	onSite(t, false, func(s *site) {
		node := s.machine(1, nil)
		node.configure = func(cfg *embed.Config) { cfg.Observer = false }
		backup := node.start().backup()
		highest := node.token()
		for round := range 4 {
			if round == 2 {
				backup = node.backup()
			}
			node.stop()
			node.restore(backup, embed.RestoreOptions{})
			require.Greater(s, node.start().token(), highest)
			highest = node.token()
		}
	})
}

func TestDirectoryRestoredOnceAndCopiedToEveryHostGivesOneEnsemble(t *testing.T) {
	for name, early := range map[string]int{"together": 3, "one host late": 2} {
		t.Run(name, func(t *testing.T) {
			onBothSites(t, func(s *site) {
				backup, all := s.lostEnsemble()
				all[0].restore(backup, embed.RestoreOptions{})
				for _, m := range all[1:] {
					m.dir = s.copyDir(all[0].dir)
				}
				s.start(all[:early]...)
				s.wantOneEnsemble(all[:early]...)
				s.start(all[early:]...)
				s.wantOneEnsemble(all...)
				s.wantQuorumWithoutEach(all...)
			})
		})
	}
}

func TestRestoredNodeThatListsOnlyItselfRefusesToServeWhileTheOthersRun(t *testing.T) {
	onBothSites(t, func(s *site) {
		n1, _, _ := s.startThree()
		backup := n1.backup()
		n1.stop()
		n1.restore(backup, embed.RestoreOptions{})
		s.wantNoService(n1.startWith(listOf("a", 1)))
		n1.wantReason("another ensemble", "has this node as a voter")
	})
}
