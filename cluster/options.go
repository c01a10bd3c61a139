package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"os"
	"time"

	"github.com/weft/weft/cluster/internal/rpc"
	"github.com/weft/weft/files"
	"github.com/weft/weft/status"
)

// An Option configures a server or a connection. Later options override earlier ones.
type Option func(*config)

type config struct {
	dialer   rpc.Dialer
	files    files.System
	log      io.Writer
	listener net.Listener
}

func newConfig(options []Option) *config {
	c := &config{dialer: rpc.Dialer{StartupWait: 30 * time.Second}}
	for _, option := range options {
		option(c)
	}
	return c
}

// WithTLS secures every connection that is made or accepted. A server then requires of each caller a certificate that
// the configuration's ClientCAs vouch for. See [MutualTLS].
func WithTLS(security *tls.Config) Option { return func(c *config) { c.dialer.TLS = security } }

// WithStartupWait sets how long a call waits for a task that has never answered, so that tasks can start in any order.
// After that the call is Unavailable. The default is 30 seconds.
func WithStartupWait(d time.Duration) Option { return func(c *config) { c.dialer.StartupWait = d } }

// WithFiles gives the file ops that a server runs a file system, such as [files.Dir]. Without one they fail with
// PermissionDenied.
func WithFiles(system files.System) Option { return func(c *config) { c.files = system } }

// WithLog sends what a server's Print ops and placement logs write to w. The default discards it.
func WithLog(w io.Writer) Option { return func(c *config) { c.log = w } }

// WithListener makes a server accept connections from l, which it takes over, in place of binding its address in the
// cluster. That suits an address that belongs to a proxy or a container's host.
func WithListener(l net.Listener) Option { return func(c *config) { c.listener = l } }

// MutualTLS reads PEM files into a configuration for [WithTLS] that presents the certificate on both sides of a
// connection, and trusts only the given authority.
func MutualTLS(certFile, keyFile, authorityFile string) (*tls.Config, error) {
	if certFile == "" || keyFile == "" || authorityFile == "" {
		return nil, invalid("mutual TLS needs a certificate, its key, and the authority's certificate")
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, invalid("the certificate %s with the key %s: %w", certFile, keyFile, err)
	}
	pem, err := os.ReadFile(authorityFile)
	if err != nil {
		return nil, invalid("the authority's certificate: %w", err)
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(pem) {
		return nil, invalid("%s holds no PEM certificate", authorityFile)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, RootCAs: authority, ClientCAs: authority, MinVersion: tls.VersionTLS13,
	}, nil
}

func invalid(format string, args ...any) error {
	return status.Errorf(status.InvalidArgument, format, args...)
}
