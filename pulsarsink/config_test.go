package pulsarsink

import (
	"testing"

	"github.com/redobridge/redobridge/bridge"
	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/pulsarwire"
	"github.com/redobridge/redobridge/internal/testkit/must"
)

func TestNewRefusesUnusableSettings(t *testing.T) {
	good := Config{Pipeline: "shop", Connection: Connection{URL: "pulsar://broker.invalid", AdminURL: "http://broker.invalid"}}
	_, err := New(good)
	must.OK(t, err)
	for name, spoil := range map[string]func(*Config){
		"no URL":                   func(c *Config) { c.Connection.URL = "" },
		"no admin URL":             func(c *Config) { c.Connection.AdminURL = "" },
		"no pipeline":              func(c *Config) { c.Pipeline = "" },
		"a path for a pipeline":    func(c *Config) { c.Pipeline = "a/b" },
		"a namespace of one part":  func(c *Config) { c.Namespace = "default" },
		"a topic for a namespace":  func(c *Config) { c.Namespace = "persistent://public/default" },
		"negative partitions":      func(c *Config) { c.Partitions = -1 },
		"more than the partitions": func(c *Config) { c.Partitions = maxPartitions + 1 },
	} {
		t.Run(name, func(t *testing.T) {
			config := good
			spoil(&config)
			_, err := New(config)
			must.FailWith(t, err, fault.PulsarSettings)
		})
	}
}

func TestRecordIDsKeepTheirSpelling(t *testing.T) {
	const golden = "1:42:7:352441c2"
	id := recordID{pulsarwire.MessageID{Ledger: 42, Entry: 7}, checksumOf([]byte("abc"))}
	if parsed, ok := parseRecordID(golden); id.encode() != golden || !ok || parsed != id {
		t.Errorf("%v is spelled %q, and %q is read as %v", id, id.encode(), golden, parsed)
	}
	for _, other := range []bridge.MessageID{"", "42:7", "2:42:7:352441c2", "1:-1:-1:00000000", golden + ":9"} {
		if _, ok := parseRecordID(other); ok {
			t.Errorf("%q was read as an id", other)
		}
	}
}
