package cli

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/cluster"
	"github.com/weft/weft/files"
	"github.com/weft/weft/proto/tfpb"
)

type taskFlags struct {
	root, listen         string
	cert, key, authority string
	threads              int32
	wait                 time.Duration
}

func newTask() *cobra.Command {
	var f taskFlags
	cmd := &cobra.Command{
		Use:   "task",
		Short: "Be one task of a TensorFlow cluster",
		Long: `Be one task of a TensorFlow cluster, until interrupted.

The environment variable TF_CONFIG gives the cluster and this task's place in it. The task is
the master of the sessions that connect to it, and a worker for any master.

It runs whatever graph it is sent, and without TLS anyone who reaches its address can send one.`,
		Example: `  TF_CONFIG='{"cluster": {"ps": ["localhost:2222"], "worker": ["localhost:2223"]},
              "task": {"type": "ps", "index": 0}}' weft task --root /data/checkpoints`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.root, "root", "", "the one folder that file ops may use (default none)")
	flags.StringVar(&f.listen, "listen", "", "the host:port to bind (default the task's address in the cluster)")
	flags.StringVar(&f.cert, "tls-cert", "", "a PEM certificate, for mutual TLS with clients and other tasks")
	flags.StringVar(&f.key, "tls-key", "", "its PEM private key")
	flags.StringVar(&f.authority, "tls-ca", "", "the PEM certificate of the authority that signs all of the cluster's")
	flags.Int32Var(&f.threads, "threads", 0, "the threads of one step (default all cores)")
	flags.DurationVar(&f.wait, "startup-wait", 30*time.Second, "how long to wait for a task that has not started yet")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key", "tls-ca")
	return cmd
}

func (f *taskFlags) run(cmd *cobra.Command) error {
	config := os.Getenv("TF_CONFIG")
	if config == "" {
		return errors.New("TF_CONFIG is not set; 'weft task --help' has an example")
	}
	def, err := cluster.ParseTFConfig(config)
	if err != nil {
		return err
	}
	def.DefaultSessionConfig = &tfpb.ConfigProto{IntraOpParallelismThreads: f.threads}
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	server, err := cluster.NewServer(def, options...)
	if err != nil {
		return err
	}
	defer server.Stop()
	if err := server.Start(); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "/job:%s/task:%d is at %s\n", def.JobName, def.TaskIndex, printable(server.Target()))
	if err := server.Join(cmd.Context()); cmd.Context().Err() == nil {
		return err
	}
	return nil
}

func (f *taskFlags) options(cmd *cobra.Command) ([]cluster.Option, error) {
	options := []cluster.Option{cluster.WithLog(cmd.ErrOrStderr()), cluster.WithStartupWait(f.wait)}
	if f.root != "" {
		if info, err := os.Stat(f.root); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--root %s is not a folder", f.root)
		}
		options = append(options, cluster.WithFiles(files.Dir(f.root)))
	}
	if f.cert+f.key+f.authority != "" {
		security, err := cluster.MutualTLS(f.cert, f.key, f.authority)
		if err != nil {
			return nil, err
		}
		options = append(options, cluster.WithTLS(security))
	}
	if f.listen != "" {
		listener, err := net.Listen("tcp", f.listen)
		if err != nil {
			return nil, err
		}
		options = append(options, cluster.WithListener(listener))
	}
	return options, nil
}
