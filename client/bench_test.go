package client_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/tree"
)

var value = make([]byte, 100)

// benchClient returns a client of a standalone node that has value at /a.
func benchClient(b *testing.B) (context.Context, *client.Client) {
	c, node := standalone(b.Context())
	b.Cleanup(func() { require.NoError(b, node.Close()) })
	create(b, c, "/a", string(value))
	b.ReportAllocs()
	return context.Background(), c
}

// check costs less than require, which matters beside a local read.
func check(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func BenchmarkGet(b *testing.B) {
	ctx, c := benchClient(b)
	for b.Loop() {
		check(b, errOfRead(c.Get(ctx, "/a")))
	}
}

func BenchmarkGetLinearizable(b *testing.B) {
	ctx, c := benchClient(b)
	for b.Loop() {
		check(b, errOfRead(c.Get(ctx, "/a", client.Linearizable)))
	}
}

func BenchmarkSet(b *testing.B) {
	ctx, c := benchClient(b)
	for b.Loop() {
		check(b, errOf(c.Set(ctx, "/a", value, tree.AnyVersion)))
	}
}

func BenchmarkSetAsync(b *testing.B) {
	ctx, c := benchClient(b)
	var inFlight [4096]*client.Pending[tree.Stat]
	for i := 0; b.Loop(); i = (i + 1) % len(inFlight) {
		if inFlight[i] != nil {
			check(b, errOf(inFlight[i].Wait(ctx)))
		}
		inFlight[i] = c.SetAsync(ctx, "/a", value, tree.AnyVersion)
	}
}

func BenchmarkCreateAndDelete(b *testing.B) {
	ctx, c := benchClient(b)
	for b.Loop() {
		check(b, errOf(c.Create(ctx, "/b", value)))
		check(b, c.Delete(ctx, "/b", 0))
	}
}

func BenchmarkMultiOf10(b *testing.B) {
	ctx, c := benchClient(b)
	ops := slices.Repeat([]client.Op{client.SetOp("/a", value, tree.AnyVersion)}, 10)
	for b.Loop() {
		check(b, errOf(c.Multi(ctx, ops...)))
	}
}

func BenchmarkChildrenOf1000(b *testing.B) {
	ctx, c := benchClient(b)
	check(b, errOf(c.Multi(ctx, slices.Repeat([]client.Op{client.CreateOp("/a/", nil, client.Sequential)}, 1000)...)))
	for b.Loop() {
		check(b, errOfRead(c.Children(ctx, "/a")))
	}
}

// BenchmarkWatchDelivery measures from sending a write to getting its event.
func BenchmarkWatchDelivery(b *testing.B) {
	ctx, c := benchClient(b)
	for _, err := range c.Watch(ctx, "/a") {
		if check(b, err); !b.Loop() {
			return
		}
		c.SetAsync(ctx, "/a", value, tree.AnyVersion)
	}
}
