package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/godror/godror"

	"github.com/redobridge/redobridge/internal/config"
	"github.com/redobridge/redobridge/internal/testbed/debezium"
	"github.com/redobridge/redobridge/internal/testbed/ocisim"
	"github.com/redobridge/redobridge/internal/testbed/orasim"
	"github.com/redobridge/redobridge/internal/testbed/prerendered"
	"github.com/redobridge/redobridge/oracle"
)

var startMining = []string{
	`ALTER SESSION SET NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS'`,
	`BEGIN DBMS_LOGMNR.START_LOGMNR(OPTIONS => DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG); END;`,
}

func selectRedo(columns string) string { return "SELECT " + columns + " FROM V$LOGMNR_CONTENTS" }

// drain reads all redo through a driver, and does nothing with it.
type drain func(context.Context, *prerendered.Database) (rows int, elapsed, cpu time.Duration, err error)

// ceiling gives the rate at which each driver yields a backlog, and the part of a connector's CPU time that it takes.
func ceiling(changes int) preparation {
	return func(_ context.Context, l *lab) (side, side, error) {
		w := prerendered.Redo(l.scaled(changes/backlogChanges), backlogChanges)
		through := func(drain drain) side {
			return func(ctx context.Context) ([]float64, error) {
				database, err := prerendered.Create(ctx, l.space.Path(l.name("oracle")), w)
				if err != nil {
					return nil, err
				}
				defer database.Close()
				if err := database.Commit(w.Transactions()); err != nil {
					return nil, err
				}
				rows, elapsed, cpu, err := drain(ctx, database)
				if want := w.Events() + 2*w.Transactions(); err == nil && rows != want { // with START and COMMIT
					err = fmt.Errorf("the driver gave %d rows of %d", rows, want)
				}
				return append(rate(w.Events(), elapsed), microsecondsEach(cpu, w.Events())), err
			}
		}
		return through(drainOCI), through(drainJDBC), nil
	}
}

func drainJDBC(ctx context.Context, database *prerendered.Database) (rows int, elapsed, cpu time.Duration, err error) {
	gateway, err := debezium.Serve(database.DB, database, prerendered.PDB)
	if err != nil {
		return 0, 0, 0, err
	}
	defer gateway.Close()
	return debezium.TimeDriver(ctx, gateway.URL(), append(startMining, selectRedo(prerendered.DebeziumColumns))...)
}

// drainOCI runs in this process, so its CPU time includes the server's.
func drainOCI(ctx context.Context, database *prerendered.Database) (rows int, elapsed, cpu time.Duration, err error) {
	library, err := ocisim.Library()
	if err != nil {
		return 0, 0, 0, err
	}
	server, err := ocisim.ServeThrough(database, database.DSN())
	if err != nil {
		return 0, 0, 0, err
	}
	defer server.Close()
	pool, err := oracle.Open(oracle.Connection{Connect: server.Connect(prerendered.PDB), User: orasim.MinerUser, Password: "any", LibDir: library})
	if err != nil {
		return 0, 0, 0, err
	}
	defer pool.Close()
	session, err := pool.Conn(ctx)
	if err != nil {
		return 0, 0, 0, err
	}
	defer session.Close()
	for _, statement := range startMining {
		if _, err := session.ExecContext(ctx, statement); err != nil {
			return 0, 0, 0, err
		}
	}
	result, err := session.QueryContext(ctx, selectRedo(prerendered.MinerColumns), godror.FetchArraySize(config.Default().Mining.FetchRows))
	if err != nil {
		return 0, 0, 0, err
	}
	defer result.Close()
	if result.Next() { // which may have to render the rows
		rows++
	}
	before, beforeErr := cpuTime(os.Getpid())
	began := time.Now()
	for result.Next() {
		rows++
	}
	after, afterErr := cpuTime(os.Getpid())
	return rows, time.Since(began), after - before, errors.Join(result.Err(), beforeErr, afterErr)
}
