package audit

import (
	"iter"
	"maps"
)

// Store keeps bytes by topic and key. One that can fail keeps its first error for its owner to check.
type Store interface {
	// Get returns nil for a key that was never put.
	Get(topic, key string) []byte
	Put(topic, key string, value []byte)
	// All yields a topic's keys and values. The Store is not changed meanwhile.
	All(topic string) iter.Seq2[string, []byte]
}

type memoryStore map[string]map[string][]byte

func (s memoryStore) Get(topic, key string) []byte { return s[topic][key] }

func (s memoryStore) Put(topic, key string, value []byte) {
	if s[topic] == nil {
		s[topic] = map[string][]byte{}
	}
	s[topic][key] = value
}

func (s memoryStore) All(topic string) iter.Seq2[string, []byte] { return maps.All(s[topic]) }
