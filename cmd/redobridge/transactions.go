package main

import (
	"fmt"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/api"
	"github.com/redobridge/redobridge/internal/config"
)

var _ = register(command{
	name:    "transactions",
	topic:   operating,
	summary: "List the open source transactions, largest first",
	details: `It lists up to 100. The ids are those that ignore add takes.`,
	example: "redobridge transactions --config redobridge.yaml",
	setup: query((*api.Client).Transactions, func(g grid, t api.Transactions) {
		if t.Open == 0 {
			g.row("No source transaction is open.")
			return
		}
		showOpen(g, t.Largest, t.Open)
	}),
})

func showOpen(g grid, listed []bridge.OpenTxn, total int) {
	g.row("ID", "USER", "FIRST SCN", "BEGAN", "CHANGES", "MEMORY", "DISK", "JOURNALED")
	for _, t := range listed {
		g.row(t.ID, t.User, t.FirstSCN, t.Began, t.Changes, config.Size(t.MemoryBytes), config.Size(t.DiskBytes), yesNo(t.Journaled))
	}
	if total > len(listed) {
		g.row(fmt.Sprintf("and %d more", total-len(listed)))
	}
}
