package oracle

import (
	"context"
	"database/sql"
	"slices"
	"sync"
)

// pool keeps the sessions that read the catalog and the tables, for as long as somebody holds it.
type pool struct {
	db      *sql.DB
	mu      sync.Mutex
	holders int
	idle    []*session
}

func (p *pool) hold() (release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holders++
	return func() {
		var unused []*session
		p.mu.Lock()
		if p.holders--; p.holders == 0 {
			unused, p.idle = p.idle, nil
		}
		p.mu.Unlock()
		for _, s := range unused {
			s.close()
		}
	}
}

// query is session.query in a session of the container.
func (p *pool) query(ctx context.Context, pdb string, r request, dest []any, each func() error) error {
	defer p.hold()()
	for {
		s, reused := p.take(pdb)
		if !reused {
			var err error
			if s, err = openSession(ctx, p.db, pdb); err != nil {
				return err
			}
		}
		answered := false
		err := s.query(ctx, r, dest, func() error {
			if answered = true; each == nil {
				return nil
			}
			return each()
		})
		trouble := troubleOf(err)
		if trouble != disconnected && trouble != overloaded {
			p.give(s)
			return err
		}
		s.close()
		// Firewalls and profiles end idle sessions, which says nothing of the database.
		if trouble != disconnected || !reused || answered {
			return err
		}
	}
}

func (p *pool) take(pdb string) (*session, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(s *session) bool { return s.pdb == pdb })
	if i < 0 {
		return nil, false
	}
	s := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return s, true
}

func (p *pool) give(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}
