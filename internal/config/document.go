package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/redobridge/redobridge/internal/fault"
)

// Text copied from a web page has no-break spaces. Before a line's value they can only mean plain ones.
var (
	beforeValue = regexp.MustCompile(`^[ \x{a0}-]*(\w+:[ \x{a0}]*)?`)
	plainSpaces = strings.NewReplacer("\u00a0", " ").Replace
)

// parseDocument returns the root of the file's one YAML document.
func parseDocument(file string, raw []byte) (*yaml.Node, error) {
	refuse := func(line int, why string) (*yaml.Node, error) {
		return nil, fault.ConfigUnreadable.Errorf("%s: %s", place(file, line), why)
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw)), "\n")
	for i, line := range lines {
		content := strings.TrimSpace(line)
		switch {
		case content == "" || content == "\x1a" || content[0] == '#':
			lines[i] = "" // whatever encoding or indentation a comment has, it means nothing
		case !utf8.ValidString(line):
			return refuse(i+1, "this is not UTF-8; save the file as UTF-8")
		case strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			return refuse(i+1, "this line holds a control character; is the file text?")
		case strings.HasPrefix(line, "```"):
			return refuse(i+1, "this is a Markdown code fence; remove it and the one at the end")
		default:
			lines[i] = beforeValue.ReplaceAllStringFunc(line, plainSpaces)
		}
	}

	root := &yaml.Node{Kind: yaml.MappingNode}
	documents := yaml.NewDecoder(bytes.NewBufferString(quoteVariables(strings.Join(lines, "\n"))))
	for found := false; ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return refuse(explainSyntax(err, lines))
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found:
			return refuse(document.Line, "a second YAML document begins here; the configuration is one document")
		default:
			root, found = document.Content[0], true
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// Braces end a value inside {…} and […], so YAML would refuse an unquoted ${NAME} there.
// Two characters of Unicode's private range stand in for them while the file is parsed.
const openBrace, closeBrace = "\uf8f0", "\uf8f1"

var placeholderPattern = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}|\{(?:pipeline|database|schema|table|node)\}`)

func quoteVariables(text string) string {
	return placeholderPattern.ReplaceAllStringFunc(text, strings.NewReplacer("{", openBrace, "}", closeBrace).Replace)
}

var unquoteVariables = strings.NewReplacer(openBrace, "{", closeBrace, "}").Replace

var syntaxPattern = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// explainSyntax finds the line and the likely cause of a parser's error. It never quotes the file, which holds secrets.
func explainSyntax(err error, lines []string) (line int, why string) {
	why = err.Error()
	if parts := syntaxPattern.FindStringSubmatch(why); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		why = parts[2]
	}
	for i, text := range lines {
		if i+1 >= line && strings.HasPrefix(strings.TrimLeft(text, " "), "\t") {
			return i + 1, "this line is indented with a tab, and YAML takes only spaces"
		}
	}
	if anchor, ok := strings.CutPrefix(why, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		for i := len(lines) - 1; i >= 0; i-- {
			if strings.Contains(lines[i], "*"+anchor) {
				line = i + 1
			}
		}
		return line, "a value that begins with * needs quotes"
	}
	advice := "check the indentation and brackets from here on, and put quotes around values with any of : # * & ! { [ , @"
	if strings.Contains(why, "escape") || strings.Contains(why, "hexdecimal") {
		advice = `a backslash inside "…" begins an escape, so use '…' for a Windows path`
	}
	return max(line, 1), fmt.Sprintf("this is not YAML (%s); %s", why, advice)
}
