package main

import (
	"context"

	"github.com/zooid/zooid/client"
	"github.com/zooid/zooid/internal/bench/harness"
	"github.com/zooid/zooid/recipe"
)

type contender struct {
	*client.Client
	path string
	hold *recipe.Hold
}

func (e *ensemble) NewContender(i int, name string) (harness.Contender, error) {
	c, err := e.nodes[i].Connect(context.Background(), client.WithSessionTimeout(harness.SessionTimeout))
	return &contender{Client: c, path: name}, err
}

func (c *contender) Lock() (err error) {
	c.hold, err = recipe.Lock(context.Background(), c.Client, c.path)
	return err
}

func (c *contender) Unlock() error { return c.hold.Release() }
