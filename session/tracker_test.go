package session_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/acl"
	"github.com/zooid/zooid/session"
)

const (
	timeout = 10 * time.Second
	today   = 1_800_000_000_000
)

var alice, bob = acl.DigestIdentity("alice:a"), acl.DigestIdentity("bob:b")

func attachment(token uint64) session.Attachment {
	return session.Attachment{Token: token, Timeout: timeout, Password: session.HashPassword([]byte("right"))}
}

func stored(t *testing.T, v *session.View) []byte {
	var b bytes.Buffer
	n, err := v.WriteTo(&b)
	require.NoError(t, err)
	require.EqualValues(t, b.Len(), n)
	return b.Bytes()
}

func reload(t *testing.T, v *session.View) *session.Tracker {
	r := bytes.NewReader(append(stored(t, v), "what follows"...))
	loaded, err := session.Load(r)
	require.NoError(t, err)
	rest, _ := io.ReadAll(r)
	require.Equal(t, "what follows", string(rest))
	return loaded
}

func TestIDHoldsServerTimeAndCounter(t *testing.T) {
	tr := session.NewTracker()
	require.EqualValues(t, 0x07_123456789a_0000, tr.Open(7, 0x1_123456789a, attachment(1)))
	require.EqualValues(t, 0x07_123456789a_0001, tr.Open(7, 0x1_123456789a, attachment(2)))
	require.Equal(t, uint64(0xff_123456789a_0000), uint64(tr.Open(255, 0x1_123456789a, attachment(3))))
}

func TestIDsGrowWhenTheClockGoesBackEvenAcrossASnapshot(t *testing.T) {
	tr := session.NewTracker()
	first := tr.Open(1, today, attachment(1))
	tr.Close(1)
	second := tr.Open(1, today-60_000, attachment(2))
	tr.Close(2)

	require.Greater(t, second, first)
	require.Greater(t, reload(t, tr.Freeze()).Open(1, 0, attachment(3)), second)
}

func TestOpeningTwiceMakesOneSession(t *testing.T) {
	tr := session.NewTracker()
	require.Equal(t, tr.Open(1, today, attachment(1)), tr.Open(1, today+5, attachment(1)))
	require.Equal(t, 1, tr.Len())
}

func TestTimeoutIsClampedToWholeMilliseconds(t *testing.T) {
	limits := session.Limits{Min: time.Second, Max: time.Minute}
	for asked, want := range map[time.Duration]time.Duration{
		-1: time.Second, 0: time.Second, time.Hour: time.Minute, 2*time.Second + 999*time.Microsecond: 2 * time.Second,
	} {
		require.Equal(t, want, limits.Negotiate(asked))
	}
}

func TestOnlyTheNextWriteIsAccepted(t *testing.T) {
	tr := session.NewTracker()
	tr.Open(1, today, attachment(1))
	var accepted []uint64
	for _, sequence := range []uint64{0, 2, 1, 1, 3, 2, 1, 3} {
		isNext := tr.IsNext(1, sequence)
		_, ok := tr.Accept(1, sequence)
		require.Equal(t, isNext, ok)
		if ok {
			accepted = append(accepted, sequence)
		}
	}
	require.Equal(t, []uint64{1, 2, 3}, accepted)

	require.True(t, tr.Close(1))
	require.False(t, tr.IsNext(1, 4), "a write after the close")
	require.False(t, tr.Close(1))
}

func TestResumeFencesTheOldAttachment(t *testing.T) {
	tr := session.NewTracker()
	id := tr.Open(1, today, attachment(1))
	tr.Accept(1, 1)
	tr.Authenticate(1, []acl.Identity{alice})
	next := attachment(2)
	next.Timeout = time.Minute

	require.NoError(t, tr.Resume(id, 1, next))
	s, _ := tr.Get(id)
	want := session.Session{ID: id, Attachment: next, Patience: time.Minute}
	require.Equal(t, want, s, "identities and the sequence start afresh")
	require.False(t, tr.IsNext(1, 2))
	require.False(t, tr.Close(1), "an expiry of the old attachment")

	tr.Accept(2, 1)
	require.NoError(t, tr.Resume(id, 1, next))
	require.True(t, tr.IsNext(2, 2), "a repeated resume changes nothing")
}

func TestRefusedResumeChangesNothing(t *testing.T) {
	tr := session.NewTracker()
	id := tr.Open(1, today, attachment(1))
	tr.Open(1, today, attachment(9))
	require.NoError(t, tr.Resume(id, 1, attachment(2)))
	before := stored(t, tr.Freeze())
	guess := attachment(3)
	guess.Password = session.HashPassword([]byte("wrong"))

	require.ErrorIs(t, tr.Resume(id, 2, guess), session.ErrExpired)
	require.ErrorIs(t, tr.Resume(id+100, 2, attachment(3)), session.ErrExpired)
	require.ErrorIs(t, tr.Resume(id, 1, attachment(3)), session.ErrMoved, "overtaken by a later resume")
	require.ErrorIs(t, tr.Resume(id, 2, attachment(9)), session.ErrMoved, "another session's token")
	require.Equal(t, before, stored(t, tr.Freeze()))
}

func TestIdentitiesAccumulateAsASet(t *testing.T) {
	tr := session.NewTracker()
	tr.Open(1, today, attachment(1))
	tr.Authenticate(1, []acl.Identity{alice})
	tr.Authenticate(1, []acl.Identity{bob, alice})
	tr.Authenticate(2, []acl.Identity{bob})

	caller, _ := tr.Accept(1, 1)
	require.Equal(t, acl.Caller{alice, bob}, caller)
	require.Equal(t, 1, tr.Len())
}

func TestViewIsUnaffectedByLaterChanges(t *testing.T) {
	tr := session.NewTracker()
	for token := range uint64(20) {
		tr.Open(uint8(token*13), today, attachment(token))
	}
	tr.Authenticate(1, []acl.Identity{alice})
	tr.Accept(1, 1)
	want, _ := tr.Find(1)
	view := tr.Freeze()
	digest := tr.Digest()
	tr.Authenticate(1, []acl.Identity{bob})
	tr.Close(2)

	loaded := reload(t, view)
	got, _ := loaded.Find(1)
	require.Equal(t, want, got)
	require.Equal(t, 20, loaded.Len())
	require.Equal(t, digest, loaded.Digest())
	require.Equal(t, stored(t, view), stored(t, loaded.Freeze()))
}

func TestEveryChangeAltersTheDigest(t *testing.T) {
	tr := session.NewTracker()
	var id int64
	seen := map[uint64]bool{tr.Digest(): true}
	for i, change := range []func(){
		func() { id = tr.Open(1, today, attachment(1)) },
		func() { tr.Accept(1, 1) },
		func() { tr.Authenticate(1, []acl.Identity{alice}) },
		func() { require.NoError(t, tr.Resume(id, 1, attachment(2))) },
	} {
		change()
		require.False(t, seen[tr.Digest()], "change %d", i)
		require.Equal(t, tr.Digest(), reload(t, tr.Freeze()).Digest())
		seen[tr.Digest()] = true
	}
	tr.Close(2)
	require.Zero(t, tr.Digest())
}

func TestLoadRefusesTruncatedInputAndLaterFormats(t *testing.T) {
	tr := session.NewTracker()
	tr.Open(1, today, attachment(1))
	whole := stored(t, tr.Freeze())
	for n := range whole {
		_, err := session.Load(bytes.NewReader(whole[:n]))
		require.ErrorContains(t, err, "reading the sessions")
	}

	const versionAt = 9 // after the length and the array's header
	whole[versionAt] = 2
	_, err := session.Load(bytes.NewReader(whole))
	require.ErrorContains(t, err, "format 2")
}
