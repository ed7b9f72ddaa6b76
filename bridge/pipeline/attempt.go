package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/bridge/internal/takeover"
	"github.com/redobridge/redobridge/internal/checkpoint"
	"github.com/redobridge/redobridge/internal/fault"
)

// attempt is the life of one epoch: take over, carry out the waiting command, then stream.
type attempt struct {
	*node
	history    *history
	leadership *leadership
	epoch      *epoch
	guard      settingsGuard
	// request is the command to carry out. If interrupted is set, it is instead a new one that ended the streaming.
	request     *request
	interrupted bool

	streamed bool
	advanced bool // a seq was committed
	lostTxn  bool // a Pulsar transaction with source transactions in it did not commit
}

func (a *attempt) run(leading context.Context) error {
	ctx, cancel := context.WithCancelCause(leading)
	defer cancel(nil)
	// Until streaming begins, a drain has nothing to wait for and cancels the epoch.
	stopCancelling := context.AfterFunc(a.leadership.draining, func() { cancel(errNotLeading) })
	defer stopCancelling()

	// The takeover must see the failure that prepare may clear.
	options := takeover.Options{State: a.epoch.state, Action: a.request.action()}
	options.PeekFirst = options.State.Checkpoint == nil || options.State.Condition.Error != nil || a.request != nil
	if err := a.prepare(ctx); err != nil {
		return err
	}
	session, err := a.sink.Connect(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(session.Broken(), func() { cancel(context.Cause(session.Broken())) })()

	found, err := takeover.Run(ctx, session, options)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := a.guard.checkRecovered(ctx, found.Checkpoint); err != nil {
		return err
	}
	if err := a.epoch.noteLost(ctx, session, a.request.action(), found); err != nil {
		return err
	}
	r := startRun(ctx, a.node, session, a.epoch, found, a.history.setbacks)
	defer r.close(ctx)
	stay, err := a.settle(r)
	if err != nil || stay {
		return cmp.Or(context.Cause(r.ctx), err)
	}
	if inTime := stopCancelling(); !inTime {
		return context.Cause(r.ctx)
	}
	b := r.builder.Current()
	a.settings.Logger.Info("took over", "epoch", b.Epoch, "seq", b.Seq, "resume", b.Resume)
	seq := b.Seq
	a.request, err = r.stream(a.leadership)
	a.streamed, a.interrupted, a.advanced = true, a.request != nil, a.meter.Seq() > seq
	a.leadership.needed = r.snapshotFor(err)
	a.lostTxn = err != nil && a.leadership.needed == nil && r.publisher.Unfinished()
	return err
}

// prepare does what needs no broker.
func (a *attempt) prepare(ctx context.Context) error {
	// Only Raft stores a failure, so it can be cleared while the broker is down.
	if a.request.action() == bridge.Restart && a.epoch.state.Condition.State == checkpoint.Failed {
		return a.epoch.setCondition(ctx, checkpoint.Condition{State: checkpoint.Starting})
	}
	return nil
}

// settle commits whatever must precede mining, and reports whether the pipeline stays paused or failed.
func (a *attempt) settle(r *run) (stay bool, err error) {
	b, action := r.builder.Current(), a.request.action()
	started := false
	if action != bridge.SetStart && action != bridge.Reset {
		if started, err = r.start(); err != nil {
			return false, err
		}
	}
	mustCommit := started || b.Settings != a.settings.Fingerprint || a.request != nil || r.found.Unreported != nil || a.leadership.needed != nil
	if err := r.adoptSettings(); err != nil {
		return false, err
	}
	if err := r.reportCommit(r.found.Unreported); err != nil {
		return false, err
	}
	needed := a.leadership.needed
	a.leadership.needed = nil // if the commit fails, mining meets the fault again
	if err := r.takeSnapshot(needed); err != nil {
		return false, err
	}
	var outcome bridge.Outcome
	if a.request != nil {
		plan, err := planner{a.node}.plan(r.ctx, a.request.Command, b, r.found)
		if err != nil {
			// The builder may hold uncommitted changes, so this epoch ends. The next goes on as if there had been no command.
			a.request.answer(bridge.Outcome{}, err)
			a.request = nil
			return true, nil
		}
		if err := plan.execute(r.ctx, r.builder, r.encoder); err != nil {
			return false, err
		}
		outcome.Summary = plan.summary
		if action == bridge.StartBackfill {
			outcome.Backfill = b.Backfill
		}
	}
	if mustCommit {
		if err := a.commit(r); err != nil {
			return false, err
		}
	}
	if len(r.found.Lost) > 0 {
		if err := a.epoch.record(r.ctx, checkpoint.Report{LossAccepted: true}); err != nil {
			return false, err
		}
	}
	switch state := a.epoch.state.Condition.State; {
	case action == bridge.LogState && state == checkpoint.Failed:
		stay = true
	case b.Paused:
		stay, err = true, a.epoch.setCondition(r.ctx, checkpoint.Condition{State: checkpoint.Paused})
	case a.epoch.state.Condition.Stopped():
		err = a.epoch.setCondition(r.ctx, checkpoint.Condition{State: checkpoint.Starting})
	}
	if err == nil {
		a.request.answer(outcome, nil)
		a.request = nil
	}
	return stay, err
}

// commit commits what precedes mining. No leader takes over a pipeline that Raft has as paused, so none would repair
// this commit. Until it is confirmed, only the checkpoint therefore holds the pause.
func (a *attempt) commit(r *run) error {
	if a.epoch.state.Condition.State == checkpoint.Paused {
		if err := a.epoch.setCondition(r.ctx, checkpoint.Condition{State: checkpoint.Starting}); err != nil {
			return err
		}
	}
	return r.publisher.Commit(r.ctx)
}

// refuseToPublish returns the problem, so that another node leads. A pause or a failure is left as it is.
func (a *attempt) refuseToPublish(problem *fault.Error) error {
	if !a.epoch.state.Condition.Stopped() {
		if err := a.epoch.setCondition(a.leadership.draining, checkpoint.Condition{State: checkpoint.Starting, Error: problem}); err != nil {
			return err
		}
	}
	// No other node has led since the last refusal, so none can, and commands must be told why.
	if a.history.refusedIn != 0 && a.history.refusedIn+1 == a.epoch.state.Epoch && a.request == nil {
		a.request = a.leadership.wait(a.leadership.draining, time.After(recountPeriod))
	}
	a.history.refusedIn = a.epoch.state.Epoch
	return problem
}
