package read

import (
	"context"

	"github.com/redobridge/redobridge/internal/pulsar/conn"
	"github.com/redobridge/redobridge/internal/pulsar/wire"
)

// Subscription is the state of a durable subscription.
type Subscription struct {
	Name      string
	Connected bool
	// Acked is the entry up to which it has acknowledged everything.
	Acked wire.MessageID
	// Properties were read after Acked.
	Properties map[string]string
}

// Subscriptions lists the durable subscriptions that clients have on a partition, without joining any.
func (b *Broker) Subscriptions(ctx context.Context, partition string) (all []Subscription, _ error) {
	cursors, err := b.storage(ctx, partition)
	if err != nil {
		return nil, err
	}
	var stats struct {
		Subscriptions map[string]struct {
			IsDurable              bool
			Consumers              []struct{}
			SubscriptionProperties map[string]string
		}
	}
	path := "persistent/" + b.namespace + "/" + partition + "/stats?excludePublishers=true"
	if err := whileMoving(ctx, func() error { return b.Admin.Get(ctx, path, &stats) }); err != nil {
		return nil, conn.AdminFault(err, "reading the statistics of %s", partition)
	}
	for name, s := range stats.Subscriptions {
		if acked, found := cursors.acknowledged(name); found && s.IsDurable && name != conn.CompactionSubscription {
			all = append(all, Subscription{Name: name, Connected: len(s.Consumers) > 0, Acked: acked, Properties: s.SubscriptionProperties})
		}
	}
	return all, nil
}
