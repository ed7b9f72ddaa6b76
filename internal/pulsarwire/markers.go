package pulsarwire

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/wait"
)

const (
	// keptCommits covers the moments from the start of an unload until its producers are closed, at any commit rate.
	keptCommits   = 32
	markersAtOnce = 64
)

// Commits remembers the last commits of a series of Clients, so that each can write its predecessor's markers again.
// The zero value is ready, and it is safe for concurrent use.
//
// While a broker unloads a bundle, its coordinators take the failed lookups of that bundle's partitions for success
// (Pulsar 4.2.4, TransactionBufferHandlerImpl.endTxn). They report a commit without having marked it there, and
// the partition aborts its share when a later transaction of that coordinator ends on it.
type Commits struct {
	mu     sync.Mutex
	recent []*commit
}

type commit struct {
	id         TxnID
	partitions []string
	// client ends with the Client that asked.
	client context.Context
	// answered is set once the coordinator has reported success. The lock of Commits guards it.
	answered bool
}

// asking notes a commit that is about to be asked for. The function that it returns takes the outcome.
func (all *Commits) asking(t *Txn) func(error) {
	if all == nil || len(t.outbox.firsts) == 0 {
		return func(error) {}
	}
	c := &commit{id: t.id, client: t.outbox.client.life}
	for p := range t.outbox.firsts {
		c.partitions = append(c.partitions, p.options.Topic)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.recent = append(all.recent[max(0, len(all.recent)+1-keptCommits):], c)
	return func(err error) {
		if refused(err, txnNotFound, invalidTxnStatus) {
			all.forget(c)
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		c.answered = err == nil
	}
}

// orphans returns the commits of Clients that have ended.
func (all *Commits) orphans() (answered, unanswered []*commit) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, c := range all.recent {
		switch {
		case c.client.Err() == nil:
		case c.answered:
			answered = append(answered, c)
		default:
			unanswered = append(unanswered, c)
		}
	}
	return answered, unanswered
}

func (all *Commits) forget(commits ...*commit) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.recent = slices.DeleteFunc(all.recent, func(c *commit) bool { return slices.Contains(commits, c) })
}

// Marker is what a partition should hold for one of the last commits.
type Marker struct {
	Txn TxnID
	// Answered is false if the commit's reply was lost. A successor may then have aborted the transaction instead.
	Answered bool
}

// Check looks for markers, oldest first, on a partition. It fails with fault.CommitDropped if one is missing.
type Check func(ctx context.Context, partition string, markers []Marker) error

// MarkAgain writes the markers of earlier Clients' last commits, and has this Client's noted for the next. A second
// marker changes nothing. It must follow ConnectCoordinators, and come before any transaction is ended.
// With authentication on, only superusers may write markers. Other roles get a Check instead.
func (c *Client) MarkAgain(ctx context.Context, all *Commits, instead Check) error {
	c.commits = all
	answered, unanswered := all.orphans()
	// These go first, because asking after the others can end a transaction.
	if err := c.markAll(ctx, all, answered, true, instead); err != nil {
		return err
	}
	asking, cancel := c.Bound(ctx)
	defer cancel()
	var ended []*commit
	for _, asked := range unanswered {
		arrived, err := c.arrived(asking, asked)
		if err != nil {
			return Fault(err, "asking after transaction %v", asked.id)
		}
		if arrived {
			ended = append(ended, asked)
		} else {
			all.forget(asked)
		}
	}
	return c.markAll(ctx, all, ended, false, instead)
}

func (c *Client) markAll(ctx context.Context, all *Commits, committed []*commit, answered bool, instead Check) error {
	byPartition := map[string][]Marker{}
	for _, done := range committed {
		for _, partition := range done.partitions {
			byPartition[partition] = append(byPartition[partition], Marker{done.id, answered})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(markersAtOnce)
	for partition, markers := range byPartition {
		group.Go(func() error {
			err := c.mark(ctx, partition, markers)
			if refused(err, txnNotFound, unauthorized) {
				return instead(ctx, partition, markers)
			}
			return err
		})
	}
	err := group.Wait()
	if err != nil && !fault.Is(err, fault.CommitDropped) {
		return Fault(err, "marking the last commits again")
	}
	all.forget(committed...) // a loss is told once, so that the operator can go on
	return err
}

// arrived reports whether a commit whose reply was lost has ended its transaction. Registering a partition again
// asks that, and changes nothing. An abort may have ended it instead, so one that is ending is seen to its
// end: behind an abort's marker, a commit's has no effect.
func (c *Client) arrived(ctx context.Context, asked *commit) (bool, error) {
	for asked.id.Coordinator < uint64(len(c.coordinators)) {
		_, err := c.coordinators[asked.id.Coordinator].ask(ctx, cmdAddPartitions, asked.id.request().text(4, asked.partitions[0]))
		switch {
		case err == nil:
			return false, nil
		case refused(err, txnNotFound):
			return true, nil
		case refused(err, invalidTxnStatus):
			// It has its verdict, so Abort only drives on a coordinator that has given up on the markers.
			if err = c.Abort(ctx, asked.id); err == nil {
				err = wait.Sleep(ctx, 20*time.Millisecond)
			}
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (c *Client) mark(ctx context.Context, partition string, markers []Marker) error {
	err := c.persist(ctx, func(ctx context.Context) error {
		conn, err := c.owner(ctx, partition, "")
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		for _, m := range markers {
			group.Go(func() error {
				const lowWaterMark = 6 // of 0, so that this marker aborts nothing
				_, err := conn.ask(ctx, cmdMarkPartition, m.Txn.request().text(4, partition).number(5, actionCommit).number(lowWaterMark, 0))
				return err
			})
		}
		return group.Wait()
	})
	if refused(err, topicNotFound) {
		return nil
	}
	return err
}
