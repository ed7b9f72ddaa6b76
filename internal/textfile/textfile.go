// Package textfile reads the small files that people write by hand, however their editor or shell saved them.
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

// Read returns a file's text without a byte order mark, and turns UTF-16 into UTF-8.
// The limit, in bytes, keeps a wrong path from filling the memory.
func Read(path string, limit int) ([]byte, error) {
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
	text, _, err := transform.Bytes(unicode.BOMOverride(guessDecoder(raw)), raw)
	return text, err
}

// guessDecoder is for a file with no byte order mark. It takes the first character to be ASCII.
func guessDecoder(raw []byte) transform.Transformer {
	switch {
	case len(raw) >= 2 && raw[0] != 0 && raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(raw) >= 2 && raw[0] == 0 && raw[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}

// ReadPEM also drops the byte order marks that cat moves into the middle of a bundle, where each would hide a block.
func ReadPEM(path string) ([]byte, error) {
	text, err := Read(path, maxPEMBytes)
	return bytes.ReplaceAll(text, []byte("\ufeff"), nil), err
}
