package node

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redobridge/redobridge/internal/api"
	"github.com/redobridge/redobridge/internal/audit"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/config"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/pulsarmodel"
)

// wantEveryOrderOnce waits for the end of the recording, and audits the topics.
func (c *testCluster) wantEveryOrderOnce() {
	c.t.Helper()
	c.await("", finished)
	if report := audit.Judge(audit.Options{Pipeline: "shop"}, c.broker.Messages()); !report.Clean() || report.Changes != recordedOrders {
		c.t.Errorf("the audit found: %s", report.String())
	}
}

func TestClusterOfOneIsFoundWithoutNodes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0, "")
	_, err := Client(c.cfg, "")
	must.FailWith(t, err, fault.NodeUnreachable)

	first := c.start().await("", func(s api.Status) bool { return s.Checkpoint.Seq > 0 })
	must.FailWith(t, c.run(t.Context(), c.cfg, "n1"), fault.DataDirBusy)
	c.settle()
	c.stop("n1")
	c.start().wantEveryOrderOnce()
	if s := c.settle(); s.Leader != "n1" || s.Cluster != first.Cluster || s.Epoch <= first.Epoch || s.State != checkpoint.Streaming {
		t.Errorf("%+v became %+v", first, s)
	}
}

func TestStartIsRefusedWithACode(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, "")
	for _, address := range []string{c.cfg.Nodes[0].Raft, c.cfg.Nodes[0].HTTP} {
		holder, err := net.Listen("tcp", address)
		must.OK(t, err)
		err = c.run(t.Context(), c.cfg, "n1")
		if must.FailWith(t, err, fault.PortInUse); !strings.Contains(err.Error(), address) {
			t.Errorf("%v does not name %s", err, address)
		}
		holder.Close()
	}
	c.start().settle()
	c.stop("n1")

	must.FailWith(t, c.run(t.Context(), c.parse(strings.Replace(c.yaml, "pipeline: shop", "pipeline: billing", 1)), "n1"), fault.DataDirForeign)
	must.OK(t, os.Rename(c.cfg.NodeDir("n1"), c.cfg.NodeDir("n2")))
	must.FailWith(t, c.run(t.Context(), c.parse(strings.Replace(c.yaml, "id: n1", "id: n2", 1)), "n2"), fault.DataDirForeign)
	must.FailWith(t, c.run(t.Context(), c.parse(c.yaml+tlsYAML), "n1"), fault.BadCertificate)
}

func TestRunLimitsTheHeapAndShowsWhyItRetries(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	t.Setenv("GOGC", "")
	c := newCluster(t, 0, "buffer: {memory: 1GiB}\n")
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- Run(ctx, c.cfg, Options{}) }()
	s := c.await("", func(s api.Status) bool { return s.Error != nil })
	if s.Error.Code != fault.BrokerDown || s.State != checkpoint.Starting || s.Leader != "n1" {
		t.Errorf("with no broker, the status is %+v with %+v", s, s.Error)
	}
	if limit := config.Size(debug.SetMemoryLimit(-1)); limit <= config.GiB || limit >= config.GiB+200*config.MiB {
		t.Errorf("the memory limit is %s", limit)
	}
	if percent := debug.SetGCPercent(gcPercent); percent != gcPercent {
		t.Errorf("the collector runs at %d%%", percent)
	}
	stop()
	must.OK(t, <-done)
}

// draining is a pipeline that counts its drains.
type draining struct {
	runningPipeline
	count *atomic.Int32
}

func (d draining) Drain(ctx context.Context) error {
	d.count.Add(1)
	return d.runningPipeline.Drain(ctx)
}

func TestRollingRestartDrainsAndHandsOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "")
	var drains atomic.Int32
	c.wrap = func(_ string, p runningPipeline) runningPipeline { return draining{p, &drains} }
	first := c.start().settle().Leader

	// With this timeout the test would give up long before an election, so only a hand-over makes a new leader.
	patient := *c.cfg
	patient.Raft.Timeout = time.Hour
	c.cfg = &patient
	for _, n := range c.cfg.Nodes {
		if n.ID != first {
			c.stop(n.ID)
			c.start(n.ID).settle()
		}
	}
	for range 3 {
		s := c.await("", func(s api.Status) bool { return allReady(3)(s) && s.Stats.Takeovers > 0 })
		before := drains.Load()
		c.stop(s.Leader)
		if drains.Load() == before {
			t.Errorf("%s stopped without draining", s.Leader)
		}
		c.settle()
		c.start(s.Leader)
	}
	c.wantEveryOrderOnce()
}

func TestLeaderThatCannotPublishHandsOverUntilOneCan(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "")
	var able atomic.Pointer[string]
	c.wrap = func(id string, p runningPipeline) runningPipeline { return unable{p, id, &able} }
	c.start()
	first := c.await("", func(s api.Status) bool { return s.Leader != "" }).Leader
	// The node before the first leader is the last that its hand-overs reach.
	able.Store(new(map[string]string{"n1": "n3", "n2": "n1", "n3": "n2"}[first]))
	c.wantEveryOrderOnce()
}

// unable is a pipeline that only one node can lead.
type unable struct {
	runningPipeline
	id   string
	able *atomic.Pointer[string]
}

func (u unable) Lead(ctx context.Context, c checkpoint.Cluster) error {
	if able := u.able.Load(); able == nil || *able != u.id {
		return fault.BrokerDown.Errorf("cut off")
	}
	return u.runningPipeline.Lead(ctx, c)
}

func TestStatusComesFromTheLeaderOrFromRaftsCopy(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "")
	var down atomic.Bool
	down.Store(true)
	c.gate = func(context.Context, pulsarmodel.Step) error {
		if down.Load() {
			return fault.BrokerDown.Errorf("no route")
		}
		return nil
	}
	id := follower(c.start().settle())
	if s := c.await(id, func(s api.Status) bool { return s.Error != nil }); s.Error.Code != fault.BrokerDown || s.State != checkpoint.Starting {
		t.Errorf("while the leader retries: %+v with %+v", s, s.Error)
	}
	down.Store(false)
	if s := c.await(id, func(s api.Status) bool { return finished(s) && s.Stats != nil }); s.Node != id || s.Error != nil || len(s.Stats.Tables) != 1 {
		t.Errorf("with a leader: %+v", s)
	}

	for other := range c.running {
		if other != id {
			c.stop(other)
		}
	}
	s := c.await(id, func(s api.Status) bool { return s.Leader == "" })
	if !finished(s) || s.Stats != nil || s.Notice == "" || s.Epoch == 0 {
		t.Errorf("with no leader: %+v", s)
	}
	if checkpoint, err := c.client(id).Checkpoint(t.Context()); err != nil || checkpoint.Seq != recordedOrders {
		t.Errorf("the checkpoint is %+v: %v", checkpoint, err)
	}
	if ready, alive := get(t, c.client(id), "/readyz"), get(t, c.client(id), "/healthz"); ready.status != 503 || alive.status != http.StatusOK {
		t.Errorf("/readyz is %d and /healthz %d", ready.status, alive.status)
	}
}

func TestDamagedNodeIsRefusedAndRejoinsOnceWiped(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, "")
	before := c.start().settle()
	c.stop(before.Leader)
	dir := c.cfg.NodeDir(before.Leader)
	store, err := os.ReadFile(filepath.Join(dir, "raft.db"))
	must.OK(t, err)
	store[len(store)/2] ^= 1
	must.OK(t, os.WriteFile(filepath.Join(dir, "raft.db"), store, 0o600))
	must.FailWith(t, c.run(t.Context(), c.cfg, before.Leader), fault.StoreDamaged)

	must.OK(t, os.Rename(dir, dir+".damaged"))
	c.start(before.Leader).settle()
	c.wantEveryOrderOnce()
}
