package view

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
)

//go:embed page dagre/dagre.min.js dagre/LICENSE
var assets embed.FS

// WriteHTML writes a page that shows the first of the graphs, and lets the reader choose another. The model's text
// reaches it only as JSON, and its policy lets no script but its own run and nothing be fetched.
func WriteHTML(w io.Writer, title string, graphs []*Graph) error {
	page, err := template.ParseFS(assets, "page/page.html")
	if err != nil {
		return err
	}
	read := func(name string) string {
		data, _ := assets.ReadFile(name) // The names are those of embedded files.
		return string(data)
	}
	script := "/*\n" + read("dagre/LICENSE") + "*/\n" + read("dagre/dagre.min.js")
	for _, name := range []string{"scopes", "layout", "draw", "details", "main"} {
		script += read("page/" + name + ".js")
	}
	// A browser hashes a script after it has made the line endings alike, whatever a checkout did to them.
	script = strings.ReplaceAll(script, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	return page.Execute(w, map[string]any{
		"Title":  title,
		"Graphs": graphs,
		"Style":  template.CSS(read("page/style.css")),
		"Script": template.JS(script),
		"Hash":   base64.StdEncoding.EncodeToString(hash[:]),
	})
}
