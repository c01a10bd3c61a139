package cluster_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/op"
	"github.com/weft/weft/proto/tfpb"
	"github.com/weft/weft/session"
	"github.com/weft/weft/status"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serverDef(text string) *tfpb.ServerDef {
	def := new(tfpb.ServerDef)
	return must(def, prototext.Unmarshal([]byte(text), def))
}

const lone = `cluster { job { name: "a" tasks { key: 0 value: "127.0.0.1:0" } } } job_name: "a" `

func listDevices(ctx context.Context, target string, options ...cluster.Option) (int, error) {
	sess, err := session.New(graph.New(), cluster.Connect(target, options...))
	if err != nil {
		return 0, err
	}
	defer sess.Close()
	devices, err := sess.Devices(ctx)
	return len(devices), err
}

func TestBadServers(t *testing.T) {
	for text, want := range map[string]status.Code{
		"":                          status.InvalidArgument,
		lone + `task_index: 1`:      status.InvalidArgument,
		lone + `port: 65536`:        status.InvalidArgument,
		lone + `protocol: "pigeon"`: status.NotFound,
		lone + `default_session_config { device_count { key: "CPU" value: 0 } }`: status.InvalidArgument,
		strings.Replace(lone, "127.0.0.1", "", 1):                                status.InvalidArgument,
		strings.Replace(lone, ":0", "", 1):                                       status.InvalidArgument,
		strings.ReplaceAll(lone, `"a"`, `"a/task:1"`):                            status.InvalidArgument,
	} {
		if _, err := cluster.NewServer(serverDef(text)); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
	if _, err := cluster.NewServer(serverDef(lone), cluster.WithTLS(new(tls.Config))); !errors.Is(err, status.InvalidArgument) {
		t.Errorf("TLS that checks no caller: got %v", err)
	}
}

func TestBadTargets(t *testing.T) {
	for target, want := range map[string]status.Code{"other://x": status.NotFound, "grpc://": status.InvalidArgument} {
		if _, err := listDevices(t.Context(), target); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", target, err, want)
		}
	}
}

func TestLifeOfAServer(t *testing.T) {
	server := must(cluster.NewServer(serverDef(lone + `default_session_config { device_count { key: "CPU" value: 3 } }`)))
	defer server.Stop()
	address := strings.TrimPrefix(server.Target(), "grpc://")
	twin := serverDef(strings.Replace(lone, "127.0.0.1:0", address, 1))
	if _, err := cluster.NewServer(twin); !errors.Is(err, status.Unavailable) {
		t.Errorf("a second server on %s: got %v", address, err)
	}
	time.AfterFunc(20*time.Millisecond, func() { _ = server.Start() })
	if n, err := listDevices(t.Context(), server.Target()); n != 3 || err != nil {
		t.Errorf("a client that came before the start saw %d devices, %v", n, err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := server.Join(ended); !errors.Is(err, status.Cancelled) {
		t.Errorf("Join with a context that has ended: got %v", err)
	}
	go server.Stop()
	if err := server.Join(t.Context()); err != nil {
		t.Errorf("Join after Stop: got %v", err)
	}
	if err := server.Start(); !errors.Is(err, status.FailedPrecondition) {
		t.Errorf("Start after Stop: got %v", err)
	}
	if err := must(cluster.NewServer(twin)).Join(t.Context()); err != nil {
		t.Errorf("Join before Start: got %v", err)
	}
}

func TestATaskThatNeverStarts(t *testing.T) {
	c := startWeft(t, cluster.WithStartupWait(20*time.Millisecond))
	c.Kill(ps1)
	_, err := listDevices(t.Context(), c.Target(worker0))
	if !errors.Is(err, status.Unavailable) || !strings.Contains(err.Error(), "/job:ps/replica:0/task:1") {
		t.Errorf("got %v, want Unavailable with the task's name", err)
	}
}

// newIdentity writes a certificate for loopback that is its own authority, and reads it back.
func newIdentity(t *testing.T) *tls.Config {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	write := func(kind string, der []byte) string {
		name := filepath.Join(t.TempDir(), "file.pem")
		return must(name, os.WriteFile(name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	cert := write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private)))
	return must(cluster.MutualTLS(cert, write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private))), cert))
}

func TestMutualTLS(t *testing.T) {
	ours, theirs := newIdentity(t), newIdentity(t)
	target, s := startWeft(t, cluster.WithTLS(ours)).Target(worker0), op.NewScope()
	y := op.Neg(on(s, ps0), op.Square(on(s, ps1), number(s, 2)))
	sess := must(session.New(s.Graph(), cluster.Connect(target, cluster.WithTLS(ours))))
	defer sess.Close()
	if out, err := sess.Run(t.Context(), nil, list(y)); err != nil || out[0].At(0) != float32(-4) {
		t.Errorf("with the certificate: got %v, %v", out, err)
	}
	for name, security := range map[string]*tls.Config{
		"plain text":          nil,
		"no certificate":      {RootCAs: ours.RootCAs},
		"another certificate": {RootCAs: ours.RootCAs, Certificates: theirs.Certificates},
		"another authority":   {RootCAs: theirs.RootCAs, Certificates: ours.Certificates},
	} {
		_, err := listDevices(t.Context(), target, cluster.WithTLS(security), cluster.WithStartupWait(50*time.Millisecond))
		if !errors.Is(err, status.Unavailable) {
			t.Errorf("%s: got %v, want Unavailable", name, err)
		}
	}
}

func TestParseTFConfig(t *testing.T) {
	got, err := cluster.ParseTFConfig(`{"cluster": {"b": {"3": "y:2"}, "a": ["x:1"]}, "task": {"type": "b", "index": "3"}}`)
	want := serverDef(`job_name: "b" task_index: 3 cluster {
		job { name: "a" tasks { key: 0 value: "x:1" } } job { name: "b" tasks { key: 3 value: "y:2" } } }`)
	if diff := cmp.Diff(want, got, protocmp.Transform()); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	for _, text := range []string{
		"", "{}", `{"cluster": {"a": 1}, "task": {"type": "a"}}`, `{"cluster": {"a": []}, "task": {"type": "a", "index": 1e10}}`,
	} {
		if _, err := cluster.ParseTFConfig(text); !errors.Is(err, status.InvalidArgument) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
