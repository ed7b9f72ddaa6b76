package bridge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
)

// Hasher gives the text that a Hashed column has in place of a value's text. It serves one goroutine.
type Hasher struct {
	mac hash.Hash
	sum [sha256.Size]byte
}

// NewHasher returns a Hasher for columns.hash_key.
func NewHasher(key []byte) *Hasher { return &Hasher{mac: hmac.New(sha256.New, key)} }

// Append appends the hash of a text.
func (h *Hasher) Append(dst, text []byte) []byte {
	h.mac.Reset()
	h.mac.Write(text)
	return hex.AppendEncode(dst, h.mac.Sum(h.sum[:0]))
}

// HashOf hashes a single text.
func HashOf(text, key string) string { return string(NewHasher([]byte(key)).Append(nil, []byte(text))) }

// HashKeyID returns a key's Table.HashKeyID, which tells no more about the key than any hashed value does.
func HashKeyID(key string) string { return HashOf("hash_key", key)[:16] }
