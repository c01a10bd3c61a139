package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// ignoredFlags returns the flags of TensorFlow Serving that tune what Weft lacks or decides for itself: those that are
// switches, and those that take a value. No flag that protects a server belongs here.
func ignoredFlags() (switches, valued []string) {
	switches = []string{
		"allow_version_labels_for_unavailable_models", "enable_grpc_healthcheck_service", "enable_per_model_batching_parameters",
		"enable_profiler", "enable_serialization_as_tensor_content", "enable_signature_method_name_check",
		"flush_filesystem_caches", "prefer_tflite_model", "remove_unused_fields_from_bundle_metagraph",
		"rest_api_enable_cors_support", "xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled",
	}
	valued = []string{
		"grpc_channel_arguments", "grpc_max_threads", "load_retry_interval_micros", "max_num_load_retries", "mixed_precision",
		"num_load_threads", "num_request_iterations_for_warmup", "num_tflite_interpreters_per_pool", "num_tflite_pools",
		"num_unload_threads", "per_process_gpu_memory_fraction", "platform_config_file", "rest_api_num_threads",
		"tensorflow_inter_op_parallelism", "tensorflow_session_config_file", "thread_pool_factory_config_file",
	}
	return switches, valued
}

// addIgnoredFlags lets a command line that was written for TensorFlow Serving start the server.
func addIgnoredFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	switches, valued := ignoredFlags()
	for _, name := range switches {
		flags.Bool(name, false, "")
		flags.Lookup(name).Hidden = true
	}
	for _, name := range valued {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
}

func givenIgnoredFlags(cmd *cobra.Command) []string {
	switches, valued := ignoredFlags()
	return slices.DeleteFunc(append(switches, valued...), func(name string) bool { return !cmd.Flags().Changed(name) })
}
