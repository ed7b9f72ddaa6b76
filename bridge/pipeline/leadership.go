package pipeline

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/internal/publish"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
)

var errNotLeading = fault.NotLeader.Errorf("this node does not lead")

// leadership is one call of Lead.
type leadership struct {
	*node
	cluster  checkpoint.Cluster
	requests chan *request // unbuffered
	draining context.Context
	drain    context.CancelFunc
	over     chan struct{}
	// state is Raft's, as of the latest claim, for previews.
	state atomic.Pointer[checkpoint.ClusterState]
	// streaming is the epoch's publisher once mining has begun, and otherwise nil.
	streaming atomic.Pointer[publish.Publisher]
	feed      currentFeed
	// searching holds a token during a search.
	searching chan struct{}

	// needed is the snapshot with which the next epoch begins, or nil.
	needed *bridge.SnapshotNeeded

	// failures counts the attempts that have failed in a row, since failingSince.
	failures     int
	failingSince time.Time
	epochStep    bridge.Epoch
}

// wait returns the next request, or nil once the time is up, ctx has ended or a drain has begun.
func (l *leadership) wait(ctx context.Context, until <-chan time.Time) *request {
	select {
	case req := <-l.requests:
		return req
	case <-until:
	case <-ctx.Done():
	case <-l.draining.Done():
	}
	return nil
}

// submit hands a command to the leader's loop, and waits for its outcome.
func (l *leadership) submit(ctx context.Context, cmd bridge.Command) (bridge.Outcome, error) {
	req := &request{Command: cmd, reply: make(chan reply, 1)}
	for requests := l.requests; ; {
		select {
		case requests <- req:
			requests = nil
		case r := <-req.reply:
			return r.outcome, r.err
		case <-l.over:
			if len(req.reply) == 0 {
				return bridge.Outcome{}, errNotLeading
			}
		case <-ctx.Done():
			l.settings.Logger.Warn("a command's caller has stopped waiting for its outcome", "action", cmd.Action, "begun", requests == nil)
			return bridge.Outcome{}, fault.BrokerDown.Errorf("the command has not reached the control topic in time, and may yet: %w", context.Cause(ctx))
		}
	}
}

// request is a command on its way to the leader's loop. Its methods accept nil.
type request struct {
	bridge.Command
	reply chan reply // buffered
}

type reply struct {
	outcome bridge.Outcome
	err     error
}

func (r *request) action() bridge.Action {
	if r == nil {
		return ""
	}
	return r.Action
}

func (r *request) answer(o bridge.Outcome, err error) {
	if r != nil {
		r.reply <- reply{o, err}
	}
}
