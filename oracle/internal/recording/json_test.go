package recording

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// The pieces put quotes, backslashes and the bytes next to them in value at every place of an eight-byte word.
func TestStringsReadAsEncodingJSONReadsThem(t *testing.T) {
	pieces := []string{`\"`, `\\`, `\/`, `\n`, `\u00fc`, `\ud83d\ude00`, "!", "#", "[", "]", "¢", "ܜ", "a", "insert into"}
	random := rand.New(rand.NewPCG(1, 2))
	var object jsonObject
	for range 5000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		line := []byte(`{"a":"` + text.String() + `","b":"\"` + text.String() + `"}`)
		var want map[string]string
		if err := json.Unmarshal(line, &want); err != nil {
			t.Fatal(err)
		}
		got := map[string][]byte{}
		err := object.each(line, func(name []byte, v jsonValue) error {
			got[string(name)] = v.text
			return nil
		})
		if err != nil || string(got["a"]) != want["a"] || string(got["b"]) != want["b"] {
			t.Fatalf("%s: got %q, %v", line, got, err)
		}
	}
}
