package terminal

import (
	"strings"
	"testing"
	"time"
)

func TestProgress(t *testing.T) {
	for name, c := range map[string]struct {
		width    int
		interval time.Duration
		want     string
	}{
		"a terminal":       {12, time.Hour, "  a line th\r\x1b[Kstays\n  \\a\r\x1b[K"},
		"a file":           {0, 0, "  a line that would wrap\nstays\n  \\a\n"},
		"a file, too soon": {0, time.Hour, "stays\n"},
	} {
		var out strings.Builder
		p := NewProgress(&out, c.interval)
		p.width = func() int { return c.width }
		p.Show("a line that would wrap")
		p.Say("stays")
		p.Show("\a")
		p.Clear()
		if out.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, &out, c.want)
		}
	}
}
