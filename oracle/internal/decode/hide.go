package decode

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/redobridge/redobridge/bridge"
)

// HashedFunction wraps, in a recording, a value that was hashed before it was written. Oracle has no such function.
const HashedFunction = "HASHED"

var errNoHashKey = errors.New("it is to be hashed, and there is no key")

// appendHidden appends what stands for a masked or excluded value, which is never even read.
// An empty LOB stays empty, since that is how redo says that its content follows.
func appendHidden(dst []byte, c *column, null, empty bool) (out []byte, hidden bool) {
	switch {
	case c.Treatment != bridge.Excluded && c.Treatment != bridge.Masked:
		return dst, false
	case empty && !null:
		return append(dst, `""`...), true
	case c.Treatment == bridge.Excluded:
		return append(dst, bridge.Unavailable...), true
	case null:
		return append(dst, jsonNull...), true
	}
	return append(dst, bridge.MaskedValue...), true
}

// hash replaces the JSON value at dst[first:] by the HMAC of its text. A number hashes as its digits do,
// so that columns of different types still join.
func (v *Values) hash(dst []byte, first int) ([]byte, error) {
	if v.hasher == nil {
		return dst[:first], errNoHashKey
	}
	text := dst[first:]
	if bytes.IndexByte(text, '\\') >= 0 {
		var unescaped string
		if err := json.Unmarshal(text, &unescaped); err != nil {
			return dst[:first], errWrongForm
		}
		text = []byte(unescaped)
	} else {
		text = bytes.Trim(text, `"`)
	}
	v.raw = v.hasher.Append(v.raw[:0], text)
	return append(append(append(dst[:first], '"'), v.raw...), '"'), nil
}
