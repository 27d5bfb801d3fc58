package client

import (
	"context"
	"sync"
)

// A mailbox is a queue with one reader, whose writers never wait.
type mailbox[T any] struct {
	mu    sync.Mutex
	items []T
	bell  chan struct{}
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{bell: make(chan struct{}, 1)} }

func (m *mailbox[T]) put(item T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = append(m.items, item)
	select {
	case m.bell <- struct{}{}:
	default:
	}
}

func (m *mailbox[T]) discard() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.items = nil
}

// take waits for the next item. It fails once ctx has ended.
func (m *mailbox[T]) take(ctx context.Context) (item T, ok bool) {
	for ctx.Err() == nil {
		m.mu.Lock()
		if len(m.items) > 0 {
			item, m.items[0], m.items = m.items[0], item, m.items[1:]
			m.mu.Unlock()
			return item, true
		}
		m.mu.Unlock()
		select {
		case <-m.bell:
		case <-ctx.Done():
		}
	}
	return item, false
}
