package main

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/embed/embedtest"
)

func TestTheDemoContinuesWithoutItsFirstLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, demo(&out))

		before, rest, _ := strings.Cut(out.String(), "stopping ")
		stopped, after, _ := strings.Cut(rest, "\n")
		assert.Equal(t, 3, strings.Count(before, stopped+" gives job"))
		assert.Equal(t, 3, strings.Count(after, " gives job"))
		assert.NotContains(t, strings.Fields(after), stopped)
	})
}

func TestTheLeaderFollowsThePauseSetting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := embedtest.NewCluster(t, 1).Connect(1)
		jobs := make(chan job)
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- replica{"a", jobs}.run(ctx, c) }()
		<-jobs

		_, err := c.Create(ctx, "/cron/pause", []byte("5000"))
		require.NoError(t, err)
		<-jobs // The pause before this job may have begun before the setting changed.
		began := time.Now()
		<-jobs
		assert.Equal(t, 5*time.Second, time.Since(began))

		stop()
		assert.NoError(t, <-done)
	})
}
