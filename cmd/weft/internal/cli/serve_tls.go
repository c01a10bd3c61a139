package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weft/weft/proto/servingpb"
)

// tlsFlags name three PEM files, or TensorFlow Serving's one file that holds them all.
type tlsFlags struct{ cert, key, clientCA, configFile string }

func (f *tlsFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.cert, "tls_cert_file", "", "a PEM certificate chain, to serve both ports over TLS")
	flags.StringVar(&f.key, "tls_key_file", "", "its PEM private key")
	flags.StringVar(&f.clientCA, "tls_client_ca_file", "",
		"PEM authorities, one of which must have signed each client's certificate")
	flags.StringVar(&f.configFile, "ssl_config_file", "", "an SSLConfig in text format, in place of those three")
}

// config returns nil if no flag asks for TLS.
func (f *tlsFlags) config() (*tls.Config, error) {
	hasPEM := cmp.Or(f.cert, f.key, f.clientCA) != ""
	switch {
	case hasPEM && f.configFile != "":
		return nil, errors.New("give --ssl_config_file or the --tls flags, not both")
	case hasPEM:
		return f.fromPEM()
	case f.configFile != "":
		return f.fromConfigFile()
	}
	return nil, nil
}

func (f *tlsFlags) fromPEM() (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return nil, fmt.Errorf("TLS needs --tls_cert_file and --tls_key_file: %w", err)
	}
	config := serverTLS(certificate)
	if f.clientCA == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(f.clientCA)
	if err != nil {
		return nil, err
	}
	return config, verifyClients(config, authorities, f.clientCA)
}

func (f *tlsFlags) fromConfigFile() (*tls.Config, error) {
	ssl := new(servingpb.SSLConfig)
	if readTextMessage(f.configFile, ssl) != nil { // The parser's error might quote the private key.
		return nil, fmt.Errorf("%s is not a readable SSLConfig in text format", f.configFile)
	}
	certificate, err := tls.X509KeyPair([]byte(ssl.ServerCert), []byte(ssl.ServerKey))
	if err != nil {
		return nil, fmt.Errorf("%s needs a server_cert and a server_key: %w", f.configFile, err)
	}
	config := serverTLS(certificate)
	if !ssl.ClientVerify {
		return config, nil
	}
	return config, verifyClients(config, []byte(ssl.CustomCa), "the custom_ca of "+f.configFile)
}

func serverTLS(certificate tls.Certificate) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
}

// verifyClients makes config require a certificate that one of the authorities has signed.
func verifyClients(config *tls.Config, authorities []byte, source string) error {
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(authorities) {
		return fmt.Errorf("%s has no PEM certificate", source)
	}
	return nil
}
