// Package textfile reads the small files that people write by hand.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxPEMBytes is far above a system's whole list of authorities.
const maxPEMBytes = 4 << 20

// Read returns a file's text as UTF-8. The limit, in bytes, keeps a wrong path from filling the memory.
func Read(path string, limit int) ([]byte, error) {
	raw, err := ReadRaw(path, limit)
	if err != nil {
		return nil, err
	}
	return Decode(path, raw)
}

// ReadRaw is Read without Decode, for a file that may turn out not to be text.
func ReadRaw(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	return raw, nil
}

// Decode converts a file's content to UTF-8. A byte order mark says how it is encoded, and is dropped.
func Decode(path string, raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	// Without this, a password saved as unmarked UTF-16 would be used with its zero bytes in it.
	if bytes.IndexByte(text[:min(len(text), 2)], 0) >= 0 {
		return nil, fmt.Errorf("%s line 1 has a zero byte, as UTF-16 without a byte order mark does; save the file as UTF-8", path)
	}
	return text, nil
}

// ReadPEM also drops the byte order marks that cat moves into the middle of a bundle, where each would hide a block.
func ReadPEM(path string) ([]byte, error) {
	text, err := Read(path, maxPEMBytes)
	return bytes.ReplaceAll(text, []byte("\ufeff"), nil), err
}
