package migrate

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"github.com/redobridge/redobridge/internal/fault"
	"github.com/redobridge/redobridge/internal/textfile"
)

const maxOffsetFile = 16 << 20

// keyedOffset is an offset with the server that its key names, or with none if the file has no keys.
type keyedOffset struct {
	server string
	value  []byte
}

// readOffsetFile returns the last offset that a file has for the server.
func readOffsetFile(path, server string) ([]byte, error) {
	offsets, err := readOffsets(path)
	if err != nil {
		return nil, err
	}
	var value []byte
	for _, o := range offsets {
		if o.server == server || o.server == "" && len(offsets) == 1 {
			value = o.value
		}
	}
	if value == nil {
		return nil, fault.OffsetUnusable.Errorf("%s has no offset for the topic prefix %q", path, server)
	}
	return value, nil
}

func readOffsets(path string) ([]keyedOffset, error) {
	content, err := textfile.ReadRaw(path, maxOffsetFile)
	if err == nil && bytes.HasPrefix(content, javaStream) {
		return parseJavaMap(content), nil
	}
	if err == nil {
		content, err = textfile.Decode(path, content)
	}
	if err != nil {
		return nil, fault.OffsetUnusable.Errorf("cannot read Debezium's offset: %w", err)
	}
	offsets, ok := parseJSONOffsets(content)
	if !ok {
		return nil, fault.OffsetUnusable.Errorf("%s is neither JSON nor a file of Kafka Connect's FileOffsetBackingStore", path)
	}
	return offsets, nil
}

// parseJSONOffsets reads an offset alone, the reply of Kafka Connect's GET /connectors/NAME/offsets,
// or the keys and values of an offset topic as its clients print them.
func parseJSONOffsets(text []byte) (offsets []keyedOffset, ok bool) {
	server := ""
	for {
		if text = bytes.TrimLeft(text, " \t\r\n|:,"); len(text) == 0 {
			return offsets, true
		}
		var value json.RawMessage
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.Decode(&value) != nil {
			return nil, false
		}
		text = text[decoder.InputOffset():]
		var reply struct {
			Offsets []struct{ Partition, Offset json.RawMessage }
		}
		_ = json.Unmarshal(value, &reply) // any other value has no offsets
		for _, o := range reply.Offsets {
			offsets = append(offsets, keyedOffset{serverOf(o.Partition), o.Offset})
		}
		if named := serverOf(value); named != "" {
			server = named
		} else if reply.Offsets == nil {
			offsets, server = append(offsets, keyedOffset{server, value}), ""
		}
	}
}

// FileOffsetBackingStore writes a HashMap of byte arrays in Java's serialisation.
var (
	javaStream = []byte{0xac, 0xed, 0, 5}
	// The first array describes its class, and the others refer to that. The length follows either.
	firstArray = []byte("ur\x00\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\x00\x00xp")
	laterArray = []byte("uq\x00\x7e\x00\x02")
)

const javaNull = 'p'

func parseJavaMap(content []byte) (offsets []keyedOffset) {
	_, rest, _ := bytes.Cut(content, firstArray)
	var arrays [][]byte
	for more := true; more && len(rest) >= 4 && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-4); {
		end := 4 + int(binary.BigEndian.Uint32(rest))
		arrays, rest = append(arrays, rest[4:end]), rest[end:]
		if len(rest) > 0 && rest[0] == javaNull { // an offset that was deleted
			arrays, rest = append(arrays, nil), rest[1:]
		}
		rest, more = bytes.CutPrefix(rest, laterArray)
	}
	for ; len(arrays) >= 2; arrays = arrays[2:] {
		if server := serverOf(arrays[0]); server != "" {
			offsets = append(offsets, keyedOffset{server, arrays[1]})
		}
	}
	return offsets
}
