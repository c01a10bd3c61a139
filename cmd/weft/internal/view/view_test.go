package view

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const markup = `</script><b id="injected">\N&amp;`

func smallGraph() *Graph {
	return &Graph{Title: markup, Nodes: []*Node{
		{Name: "x", Op: "Placeholder", Outputs: []string{"int32[2]"}, Role: "input", Port: markup},
		{Name: "a/b/neg", Op: "Neg", Inputs: [][2]int{{0, 0}}, Outputs: []string{"int32[2]"}, Device: "/cpu:1"},
		{Name: "a/done", Op: "NoOp", Control: []int{1}, Attrs: [][2]string{{"note", markup}}, Time: 1500},
	}}
}

func TestDOT(t *testing.T) {
	var got strings.Builder
	if err := WriteDOT(&got, smallGraph()); err != nil {
		t.Fatal(err)
	}
	want := `digraph {
label="</script><b id=\"injected\">\\N&amp;amp;";
node [shape=box, style=rounded];
subgraph cluster_1_1 {
label="a";
subgraph cluster_1_2 {
label="b";
n1 [label="neg\nNeg\n/cpu:1"];
}
n2 [label="done\nNoOp\n1.5µs"];
}
n0 [label="x\nPlaceholder"];
n0 -> n1 [label="int32[2]"];
n1 -> n2 [style=dashed];
}
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func pageOf(t *testing.T, graphs ...*Graph) string {
	t.Helper()
	var page strings.Builder
	if err := WriteHTML(&page, markup, graphs); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestNamesStayText(t *testing.T) {
	if page := pageOf(t, smallGraph()); strings.Contains(page, "<b id") || strings.Count(page, "</script>") != 2 {
		t.Error("a name became markup")
	}
}

// render returns the document that headless Chromium makes of a page.
func render(t *testing.T, page string) string {
	t.Helper()
	browser, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("this needs chromium on the PATH, and no -short")
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "page.html")
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + filepath.Join(dir, "profile"),
		"--dump-dom", (&url.URL{Scheme: "file", Path: filepath.ToSlash(file)}).String(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	document, err := exec.CommandContext(t.Context(), browser, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(document)
}

func TestPageDrawsUnderItsPolicy(t *testing.T) {
	document := render(t, pageOf(t, smallGraph()))
	for _, want := range []string{
		`class="box op"`, `class="edge control"`, ">int32[2]</text>", "1.5 µs</text>", "&lt;/script&gt;&lt;b",
	} {
		if !strings.Contains(document, want) {
			t.Errorf("the document lacks %s", want)
		}
	}
	if strings.Contains(document, "<b id") {
		t.Error("a name became markup")
	}
}

// visit does what a reader would, and leaves what it saw in the title.
const visit = `<script>
const seen = {};
const count = (selector) => document.querySelectorAll(selector).length;
const press = (target) => target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
const change = (id, values) => Object.assign(byID(id), values).dispatchEvent(new Event("change"));
seen.folded = count(".folded");
press(document.querySelector(".folded"));
seen.unfolded = count(".op");
byID("fold").click();
seen.refolded = count(".op");
byID("search").value = "n4321";
press(byID("search"));
seen.found = document.querySelector("h2").textContent;
seen.neighbours = count("#overlay .edge");
change("graphs", { value: 1 });
change("control", { checked: false });
seen.controlEdges = count(".edge.control");
change("colour", { value: "device" });
seen.legend = document.querySelector(".swatch").nextSibling.textContent;
document.title = JSON.stringify(seen);
</script>`

func TestReadingALargeGraph(t *testing.T) {
	chain := new(Graph)
	for i := range 5000 {
		n := &Node{Name: fmt.Sprint("n", i), Op: "Neg", Outputs: []string{"float32[8]"}}
		if i > 0 {
			n.Inputs = [][2]int{{i - 1, 0}}
		}
		chain.Nodes = append(chain.Nodes, n)
	}
	page := regexp.MustCompile(`<meta http-equiv.*>`).ReplaceAllString(pageOf(t, chain, smallGraph()), "")
	title := regexp.MustCompile(`<title>(.*?)</title>`).FindStringSubmatch(render(t, page+visit))[1]
	var got map[string]any
	if err := json.Unmarshal([]byte(html.UnescapeString(title)), &got); err != nil {
		t.Fatalf("the visit did not finish: %v", err)
	}
	want := map[string]any{
		"folded": 71.0, "unfolded": 71.0, "refolded": 0.0, "found": "n4321", "neighbours": 2.0,
		"controlEdges": 0.0, "legend": "/cpu:1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
