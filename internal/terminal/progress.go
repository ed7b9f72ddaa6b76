package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// Progress shows how far a command has come: on a terminal as one line that changes, and elsewhere,
// as in a log file, as a line now and then. It escapes what it shows, and is safe for concurrent use.
type Progress struct {
	out io.Writer
	// width is 0 unless out is a terminal that can erase a line.
	width         func() int
	plainInterval time.Duration

	mu sync.Mutex
	// shown is when the last line was written, and live whether a line of progress is on the terminal.
	shown time.Time
	live  bool
}

// NewProgress writes to out. plainInterval spaces the lines where they cannot replace each other.
func NewProgress(out io.Writer, plainInterval time.Duration) *Progress {
	return &Progress{out: out, width: func() int { return widthOf(out) }, plainInterval: plainInterval, shown: time.Now()}
}

// Say writes a line that stays.
func (p *Progress) Say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.out, Line(fmt.Sprintf(format, args...)))
	p.shown = time.Now()
}

// Show replaces the line of progress.
func (p *Progress) Show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := []rune("  " + Line(line))
	if width := p.width(); width > 0 {
		p.erase()
		fmt.Fprint(p.out, string(text[:min(len(text), width-1)])) // a line that wraps cannot be erased
		p.live = true
	} else if time.Since(p.shown) >= p.plainInterval {
		fmt.Fprintln(p.out, string(text))
		p.shown = time.Now()
	}
}

// Clear removes the line of progress.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *Progress) erase() {
	if p.live {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.live = false
	}
}

func widthOf(out io.Writer) int {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return width
}
