package main

import (
	"context"

	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/zooid/zooid/internal/bench/harness"
)

type contender struct {
	*concurrency.Session
	mutex *concurrency.Mutex
}

func (e ensemble) NewContender(i int, name string) (harness.Contender, error) {
	s, err := concurrency.NewSession(e[i].client, concurrency.WithTTL(int(harness.SessionTimeout.Seconds())))
	if err != nil {
		return nil, err
	}
	return contender{s, concurrency.NewMutex(s, name)}, nil
}

func (c contender) Lock() error   { return c.mutex.Lock(context.Background()) }
func (c contender) Unlock() error { return c.mutex.Unlock(context.Background()) }
