package prom_test

import (
	"fmt"
	"log"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/zooid/zooid/embed"
	"github.com/zooid/zooid/embed/prom"
	"github.com/zooid/zooid/txnlog"
)

// A service would serve the registry with promhttp.HandlerFor.
func Example() {
	node, err := embed.Start(embed.Config{FS: txnlog.NewMemFS(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()
	registry := prometheus.NewRegistry()
	registry.MustRegister(prom.NewCollector(node))

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "zooid_running" {
			fmt.Println(family.GetName(), family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	// Output: zooid_running 1
}
