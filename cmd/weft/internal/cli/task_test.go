package cli

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/session"
)

const loneTask = `{"cluster": {"ps": ["127.0.0.1:0"]}, "task": {"type": "ps"}}`

func TestTaskRunsUntilInterrupted(t *testing.T) {
	t.Setenv("TF_CONFIG", loneTask)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer stdout.Close()
		exit <- Main(ctx, []string{"task", "--root", t.TempDir()}, stdout, t.Output())
	}()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	target := strings.TrimPrefix(strings.TrimSpace(line), "/job:ps/task:0 is at ")
	sess, err := session.New(graph.New(), cluster.Connect(target))
	if err != nil {
		t.Fatal(err)
	}
	if devices, err := sess.Devices(ctx); err != nil || len(devices) != 1 || devices[0].Name.Job != "ps" {
		t.Errorf("the devices are %v, %v", devices, err)
	}
	if err := sess.Close(); err != nil {
		t.Error(err)
	}
	if interrupt(); <-exit != 0 {
		t.Error("an interrupt was taken for a failure")
	}
}

func TestTaskMistakes(t *testing.T) {
	for _, test := range []struct{ config, args, want string }{
		{"", "", "TF_CONFIG is not set"},
		{"{", "", "not the JSON"},
		{loneTask, "--root missing", "is not a folder"},
		{loneTask, "--tls-cert a.pem", "tls-key"},
	} {
		t.Setenv("TF_CONFIG", test.config)
		var stderr strings.Builder
		if Main(t.Context(), strings.Fields("task "+test.args), io.Discard, &stderr) == 0 ||
			!strings.Contains(stderr.String(), test.want) {
			t.Errorf("%q with %q wrote %q, want %q", test.args, test.config, &stderr, test.want)
		}
	}
}
