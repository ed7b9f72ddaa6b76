package pulsarsink

import (
	"context"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/wait"
)

// inspect makes rounds of the link's topics until it breaks. It does what would slow a takeover down.
func (l *link) inspect() {
	ctx, strays := l.Broken(), newStrayWatch(l)
	for pause := l.inspectEvery / 10; wait.Sleep(ctx, pause) == nil; pause = l.inspectEvery {
		for log := range l.logs.Range {
			l.repair(ctx, l.logName(log.(bridge.Log)), logTopic)
		}
		for _, opened := range l.topics.Range {
			t := opened.(*topic)
			l.repair(ctx, t.fullName, tableTopic)
			l.watchPartitions(ctx, t)
			strays.look(ctx, t)
		}
	}
}

// repair sees to the policies of a topic that somebody else created, or a leader that died before it set them.
func (l *link) repair(ctx context.Context, fullName string, kind topicKind) {
	if _, kept := l.kept.Load(fullName); kept {
		return
	}
	err := l.keep(ctx, fullName, kind)
	switch {
	case fault.Is(err, fault.PulsarPermission):
		l.kept.Store(fullName, true)
		l.config.Logger.Info("this role may not set policies, so an administrator must see that the topic is kept", "topic", fullName)
	case err != nil && ctx.Err() == nil:
		l.config.Logger.Warn("a topic's policies could not be checked", "topic", fullName, "error", err)
	}
}

// watchPartitions breaks the link when a count changes. The pipeline then meets the new one in Open.
func (l *link) watchPartitions(ctx context.Context, t *topic) {
	if t.partitions == 0 {
		return
	}
	if now, _, err := l.wire.Partitions(ctx, t.fullName); err == nil && now != t.partitions {
		_ = l.doubt(fault.BrokerDown.Errorf("%s had %d partitions and now has %d", t.fullName, t.partitions, now))
	}
}
