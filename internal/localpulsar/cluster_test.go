package localpulsar_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/redobridge/redobridge/internal/localpulsar"
	"github.com/redobridge/redobridge/internal/testkit"
)

func TestClusterKeepsAcknowledgedMessagesThroughMovesKillsAndPauses(t *testing.T) {
	testkit.BrokerTurn(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	began := time.Now()
	cluster, err := localpulsar.StartCluster(ctx, localpulsar.Options{})
	check(err)
	defer cluster.Close()

	const topic = "persistent://public/default/kept"
	owner := func(topic string) *localpulsar.Server {
		t.Helper()
		broker, err := cluster.Owner(ctx, topic)
		check(err)
		return broker
	}
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: cluster.URL, OperationTimeout: 2 * time.Minute, Logger: log.DefaultNopLogger()})
	check(err)
	defer client.Close()
	check(cluster.Admin(ctx, "PUT", "v2/persistent/public/default/kept/subscription/keeper", nil, nil))
	var acknowledged []string
	send := func(step string) {
		t.Helper()
		producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, SendTimeout: -1, DisableBatching: true})
		check(err)
		defer producer.Close()
		_, err = producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte(step)})
		check(err)
		acknowledged = append(acknowledged, step)
		t.Logf("%s: %.1f s", step, time.Since(began).Seconds())
		began = time.Now()
	}
	send("started")

	const coordinator = "persistent://pulsar/system/transaction_coordinator_assign-partition-"
	if owner(coordinator+"0") == owner(coordinator+"1") {
		t.Error("the coordinators are not spread")
	}
	for name, move := range map[string]func() error{
		topic:             func() error { return cluster.MoveTopic(ctx, topic) },
		coordinator + "1": func() error { return cluster.MoveCoordinator(ctx, 1) },
	} {
		before := owner(name)
		check(move())
		if owner(name) == before {
			t.Errorf("%s is still on %s", name, before.Name)
		}
		send("moved " + name)
	}

	for _, server := range []*localpulsar.Server{cluster.Bookie, cluster.Brokers[1]} {
		if owner(topic) != cluster.Brokers[1] {
			check(cluster.MoveTopic(ctx, topic))
		}
		send("before the faults of " + server.Name)
		if server.Kill(); !server.Ended() || server.Pause() == nil {
			t.Errorf("%s does not count as ended", server.Name)
		}
		check(server.Restart(ctx))
		send("restarted " + server.Name)
		check(server.Pause())
		time.Sleep(8 * time.Second) // past its ZooKeeper session
		check(server.Resume())
		send("resumed " + server.Name)
	}

	// After a move nothing is cached, so the messages come from the bookie.
	check(cluster.MoveTopic(ctx, topic))
	reader, err := client.CreateReader(pulsar.ReaderOptions{Topic: topic, StartMessageID: pulsar.EarliestMessageID()})
	check(err)
	defer reader.Close()
	for i := 0; i < len(acknowledged); {
		message, err := reader.Next(ctx)
		check(err)
		switch got := string(message.Payload()); {
		case got == acknowledged[i]:
			i++
		case i == 0 || got != acknowledged[i-1]: // the client may have sent one again
			check(fmt.Errorf("read %q in place of %q", got, acknowledged[i]))
		}
	}
}
