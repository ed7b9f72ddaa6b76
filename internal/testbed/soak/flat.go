package main

import (
	"fmt"
	"slices"
	"time"
)

// A gauge is flat if its median in the last quarter of the run is at most that of the second quarter, plus tolerance
// and its own slack. The first quarter is for warming up. Medians ignore a sawtooth pattern, and a broker's outage.
const (
	quarters  = 4
	tolerance = 0.10
	// fewestSamples is how many a quarter needs to be judged.
	fewestSamples = 20
	mebibyte      = 1 << 20
)

type gauge struct {
	name, metric string
	// unit divides the metric. slack is in that unit, and allows for the steps in which a small figure moves.
	unit, slack float64
}

var (
	nodeGauges = []gauge{
		{"resident MiB", "process_resident_memory_bytes", mebibyte, 2},
		// The collector's goal is a multiple of the live heap, and is steadier than the heap in use.
		{"heap goal MiB", "go_memstats_next_gc_bytes", mebibyte, 1},
		{"goroutines", "go_goroutines", 1, 2},
		{"open files", "process_open_fds", 1, 2},
		{"Raft store MiB", "redobridge_raft_store_bytes", mebibyte, 0.25},
	}
	// Whatever gathers in the checkpoint shows here long before it shows in memory.
	checkpointSize = gauge{name: "KiB", unit: 1 << 10, slack: 4}
	controlBacklog = gauge{name: "backlog entries", slack: 50}
)

type sample struct {
	at    time.Duration
	value float64
}

// series holds samples in the order of time.
type series []sample

func (s *series) add(at time.Duration, value float64) { *s = append(*s, sample{at, value}) }

// median is that of one quarter of a run, counted from 1.
func (s series) median(quarter int, run time.Duration) (float64, error) {
	var values []float64
	for _, sample := range s {
		if min(int(sample.at*quarters/run)+1, quarters) == quarter {
			values = append(values, sample.value)
		}
	}
	if len(values) < fewestSamples {
		return 0, fmt.Errorf("only %d samples in quarter %d", len(values), quarter)
	}
	slices.Sort(values)
	return values[len(values)/2], nil
}

func (s series) peak() (highest float64) {
	for _, sample := range s {
		highest = max(highest, sample.value)
	}
	return highest
}

// flat returns the two medians, and an error unless they show that the series is flat.
func (s series) flat(run time.Duration, slack float64) (early, late float64, err error) {
	if early, err = s.median(2, run); err != nil {
		return 0, 0, err
	}
	if late, err = s.median(quarters, run); err != nil {
		return early, 0, err
	}
	if limit := early*(1+tolerance) + slack; late > limit {
		err = fmt.Errorf("grew past %.1f", limit)
	}
	return early, late, err
}
