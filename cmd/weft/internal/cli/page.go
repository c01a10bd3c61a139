package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// A page is text for a terminal, in which adjacent rows line up.
type page struct{ text strings.Builder }

const (
	indent    = "  "
	pageWidth = 100
)

func (p *page) line(format string, args ...any) {
	p.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

// row adds an indented row of a table.
func (p *page) row(cells ...string) {
	oneCell := strings.NewReplacer("\t", `\t`, "\n", `\n`)
	for i, cell := range cells {
		cells[i] = oneCell.Replace(cell)
	}
	p.line("%s%s", indent, strings.Join(cells, "\t"))
}

// words adds an indented paragraph, which is broken only between items.
func (p *page) words(items []string, separator string) {
	line := ""
	for i, item := range items {
		if i < len(items)-1 {
			item += separator
		}
		if line != "" && utf8.RuneCountInString(indent+line+item) > pageWidth {
			p.row(strings.TrimSpace(line))
			line = ""
		}
		line += item
	}
	if line != "" {
		p.row(line)
	}
}

func (p *page) writeTo(w io.Writer) error {
	var aligned, trimmed strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(table, p.text.String()) // Writing to memory cannot fail.
	_ = table.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	_, err := io.WriteString(w, trimmed.String())
	return err
}

// count returns "1 tensor" or "1,024 tensors".
func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
