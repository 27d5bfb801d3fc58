package main

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/prom"
	"github.com/zooid/zooid/internal/base/connlimit"
)

// maxHTTPConns keeps HTTP clients from using up the file descriptors that the node needs.
const maxHTTPConns = 256

// serveHTTP serves a node's handler and metrics until the returned server is closed.
func serveHTTP(l net.Listener, node *embed.Node, logger *slog.Logger) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		prom.NewCollector(node),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	// The node's handler gets only / and paths of one segment, so that a health check of a mistyped /ready/ gets a 404
	// and not the status page.
	mux.Handle("/{$}", node.Handler())
	mux.Handle("/{name}", node.Handler())

	server := &http.Server{
		Handler:        mux,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   30 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ConnState:      limitConns(maxHTTPConns),
		ErrorLog:       slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	logger.Info("serving HTTP", "addr", l.Addr().String())
	go func() {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("stopped serving HTTP", "error", err)
		}
	}()
	return server
}

// limitConns returns a ConnState hook that closes an old connection when a new one exceeds the limit.
// Refusing the new one instead would let idle connections make a health check fail.
func limitConns(limit int) func(net.Conn, http.ConnState) {
	open := &connlimit.Limiter{Limit: limit}
	return func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			open.Enter(conn)
		case http.StateClosed:
			open.Leave(conn)
		}
	}
}
