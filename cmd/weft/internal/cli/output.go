package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/weft/weft/files"
	"github.com/weft/weft/status"
)

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}

// printable escapes the characters by which text from a model could control a terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// notice tells the user something that is not part of the command's result.
func notice(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "weft: note:", printable(fmt.Sprintf(format, args...)))
}

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// extension returns a path's extension in lower case.
func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// writeFile replaces a file with what write produces, or leaves it alone if that fails. The path "-" is the command's
// standard output.
func writeFile(cmd *cobra.Command, path string, write func(io.Writer) error) error {
	buffered := func(w io.Writer) error {
		buffer := bufio.NewWriter(w)
		if err := write(buffer); err != nil {
			return err
		}
		return buffer.Flush()
	}
	if path == "-" {
		return buffered(cmd.OutOrStdout())
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // A device or pipe must not be replaced.
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		return buffered(f)
	}
	draft, err := files.NewDraft(files.Host(), filepath.ToSlash(path))
	if err == nil {
		defer draft.Close()
		if err = buffered(draft); err == nil {
			err = draft.Commit()
		}
	}
	return status.Wrapf(err, "writing %s", path)
}
