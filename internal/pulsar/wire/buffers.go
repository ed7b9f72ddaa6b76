package wire

import "sync"

const (
	// ownBytes is about the largest buffer that a connection or a sendBuffer keeps for itself. Larger ones are borrowed,
	// so that the collector frees them after a burst: small traffic would keep them in use for ever.
	ownBytes = 64 << 10
	// borrowedBytes holds a full sendBuffer. Growing to that size in steps would copy its bytes five times over.
	borrowedBytes = flushBytes + ownBytes
)

var largeBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, borrowedBytes)) }}

// withRoom returns b's bytes, in a borrowed buffer if n more would make it large.
func withRoom(b []byte, n int) []byte {
	if cap(b) >= borrowedBytes || len(b)+n <= ownBytes {
		return b
	}
	return append(*largeBuffers.Get().(*[]byte), b...)
}

// emptied returns an empty buffer to use instead of b, to which nothing may refer any more.
func emptied(b []byte) []byte {
	switch size := cap(b); {
	case size <= 2*ownBytes: // append rounds up
		return b[:0]
	case size >= borrowedBytes && size <= 2*windowBytes: // above that, one huge message has made it huge
		largeBuffers.Put(new(b[:0]))
	}
	return nil
}
