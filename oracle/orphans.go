package oracle

import (
	"context"
	"time"

	"github.com/redobridge/redobridge/bridge"
)

// orphans looks for buffered transactions whose end will never be mined.
//
// Absence from GV$TRANSACTION proves nothing by itself: the transaction may have committed a moment ago.
// One is released only if it is absent twice, mining has passed its first absence, and its session is gone.
type orphans struct {
	checked time.Time
	// absent holds an SCN after each suspect's first absence.
	absent map[bridge.TxnID]bridge.SCN
}

func (s *stream) releaseOrphans(ctx context.Context) error {
	o := &s.orphans
	// A standby knows nothing of the primary's transactions.
	if time.Since(o.checked) < s.miner.config.OrphanCheck || s.database.standby {
		return nil
	}
	o.checked = time.Now()
	open, earlier := s.feed.Open(), o.absent
	if o.absent = map[bridge.TxnID]bridge.SCN{}; len(open) == 0 {
		return nil
	}
	live, err := s.miner.liveTransactions(ctx, s.database)
	if err != nil {
		return err
	}
	now, err := s.miner.now(ctx, s.database)
	if err != nil {
		return err
	}
	var sessions map[string]bool
	for _, txn := range open {
		if live[txn.ID] != nil {
			continue
		}
		first, twice := earlier[txn.ID]
		if !twice {
			first = now.scn
		}
		if o.absent[txn.ID] = first; !twice || s.tail.mined < first {
			continue
		}
		if sessions == nil {
			if sessions, err = s.miner.liveSessions(ctx); err != nil {
				return err
			}
		}
		if !sessions[txn.Session] {
			delete(s.held, txn.ID)
			if err := s.feed.Release(txn.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *miner) liveSessions(ctx context.Context) (map[string]bool, error) {
	live := map[string]bool{}
	var names sessionNames
	var sid, serial int64
	return live, m.queryHome(ctx, ask("reading GV$SESSION", sqlSessions), []any{number(&sid), number(&serial)}, func() error {
		live[names.name(sid, serial)] = sid != 0
		return nil
	})
}
