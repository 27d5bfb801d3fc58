package session_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/session"
)

const bucket = 100 * time.Millisecond

// leading returns a leading tracker with a session for each token. Their timeouts start at time 0.
func leading(tokens ...uint64) *session.Tracker {
	tr := session.NewTracker()
	tr.Lead()
	for _, token := range tokens {
		tr.Open(1, today, attachment(token))
	}
	tr.Expire(0)
	return tr
}

func expire(tr *session.Tracker, now time.Duration) (tokens []uint64) {
	for _, s := range tr.Expire(now) {
		tokens = append(tokens, s.Token)
	}
	return tokens
}

func TestSessionExpiresWithinABucketAfterItsTimeoutAndNeverBefore(t *testing.T) {
	for _, renewed := range []time.Duration{0, 1, bucket - 1, bucket, 7 * time.Second} {
		tr := leading(1)
		require.True(t, tr.Renew(1, renewed))
		require.True(t, tr.Renew(1, 0), "an earlier reading shortens nothing")

		require.Empty(t, expire(tr, renewed+timeout))
		require.Equal(t, []uint64{1}, expire(tr, renewed+timeout+bucket))
	}
}

func TestExpiredSessionsComeInOrderOfID(t *testing.T) {
	tr := leading(5, 3, 8, 1, 2)
	tr.Renew(5, time.Second)
	tr.Renew(2, time.Minute)
	tr.Close(8)
	require.Equal(t, []uint64{5, 3, 1}, expire(tr, 2*timeout))
}

func TestClosingSessionIsNeitherRenewedNorExpiredAgain(t *testing.T) {
	tr := leading(1)
	require.Len(t, tr.Expire(2*timeout), 1)

	require.False(t, tr.Renew(1, 2*timeout))
	require.Empty(t, tr.Expire(10*timeout))
	require.True(t, tr.IsNext(1, 1), "the table changes only through the log")
}

func TestResumeAppliedBeforeAnExpiryStartsAFullTimeout(t *testing.T) {
	tr := leading(1)
	closing := tr.Expire(2 * timeout)[0]

	require.NoError(t, tr.Resume(closing.ID, 1, attachment(2)))
	require.False(t, tr.Close(closing.Token))
	require.False(t, tr.Renew(1, 2*timeout))
	require.Empty(t, expire(tr, 2*timeout))
	require.Empty(t, expire(tr, 3*timeout))
	require.Equal(t, []uint64{2}, expire(tr, 3*timeout+bucket))
}

func TestOnlyALeaderExpiresAndANewOneGrantsAFullTimeout(t *testing.T) {
	tr := leading(1)
	require.Len(t, tr.Expire(2*timeout), 1)
	tr.Follow()
	tr.Open(1, today, attachment(2))
	require.False(t, tr.Renew(2, 0))
	require.Empty(t, tr.Expire(time.Hour))

	tr.Lead()
	require.Empty(t, expire(tr, time.Hour))
	require.Empty(t, expire(tr, time.Hour+timeout))
	require.Equal(t, []uint64{1, 2}, expire(tr, time.Hour+timeout+bucket))
}

func TestResumeWithAShorterTimeoutDoesNotHastenExpiry(t *testing.T) {
	tr := leading(1)
	s, _ := tr.Find(1)
	shorter := attachment(2)
	shorter.Timeout = time.Second
	require.NoError(t, tr.Resume(s.ID, 1, shorter))

	require.Empty(t, expire(tr, 0))
	require.Empty(t, expire(tr, timeout))
	require.Equal(t, []uint64{2}, expire(tr, timeout+bucket))
}
