package pulsarsink

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/utils"

	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/testbed/must"
	"github.com/redobridge/redobridge/internal/testbed/testkit"
)

func (b *secureBroker) testPoliciesThatRemoveEvents(t *testing.T) {
	const subscriptions = "v2/persistent/NS/p.S.ORDERS/subscription/"
	// Send writes to a message, so the parallel subtests share only the text.
	events := slices.Repeat([]string{strings.Repeat("x", 1000)}, 50)
	for name, apply := range map[string]func(*rig){
		"a TTL": func(r *rig) {
			// The broker applies a TTL every few minutes, and whenever it is set.
			r.admin("DELETE", "v2/namespaces/NS/messageTTL", nil, nil)
			r.admin("POST", "v2/namespaces/NS/messageTTL", 1, nil)
		},
		"an evicting quota": func(r *rig) {
			r.admin("POST", "v2/namespaces/NS/backlogQuota", utils.NewBacklogQuota(10_000, -1, utils.ConsumerBacklogEviction), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := b.writerRig(t)
			r.admin("POST", "v2/namespaces/NS/deduplication", true, nil)
			r.admin("PUT", subscriptions+"reader", utils.Earliest, nil)
			w := r.takeOver(1, orders)
			must.OK(t, w.CheckQuota(w.Context, orders, 50_000))
			txn := w.Prepare("", values(orders, events...)...)
			r.awaitStored(orders.Name, len(events))
			r.admin("PUT", subscriptions+"newcomer", utils.Latest, nil)
			must.OK(t, w.CheckKept(w.Context, orders, txn.ID()))

			testkit.WaitUntil(t, "the policy to remove events", func() bool {
				apply(r)
				return fault.Is(w.CheckKept(w.Context, orders, txn.ID()), fault.EventsRemoved)
			})
			r.admin("POST", "v2/namespaces/NS/backlogQuota", utils.NewBacklogQuota(10_000, -1, utils.ConsumerBacklogEviction), nil)
			testkit.WaitUntil(t, "the quota to refuse", func() bool { return fault.Is(w.CheckQuota(w.Context, orders, 50_000), fault.QuotaTooSmall) })
		})
	}
	t.Run("a ledger that is deleted", func(t *testing.T) {
		t.Parallel()
		r := b.writerRig(t)
		w := r.takeOver(1, orders)
		txn := w.Prepare("", values(orders, events...)...)
		r.awaitStored(orders.Name, len(events))
		must.OK(t, w.CheckKept(w.Context, orders, txn.ID()))
		// Unloading closes the ledger, and truncating deletes closed ones as retention does.
		r.admin("PUT", "v2/persistent/NS/p.S.ORDERS/unload", nil, nil)
		testkit.WaitUntil(t, "the partition to be recovered", func() bool {
			_, err := w.Session.(*session).admin.InternalStats(t.Context(), r.Topic(orders.Name))
			buffer, _ := w.Session.(*session).admin.TransactionBuffer(t.Context(), r.Topic(orders.Name))
			return err == nil && buffer.Recovered()
		})
		r.admin("DELETE", "v2/persistent/NS/p.S.ORDERS/truncate", nil, nil)
		testkit.WaitUntil(t, "the ledger to go", func() bool { return fault.Is(w.CheckKept(w.Context, orders, txn.ID()), fault.EventsRemoved) })
	})
}
