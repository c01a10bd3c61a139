package serving

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/health/grpc_health_v1"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/proto/tfpb"
)

func parse[T any, P interface {
	*T
	proto.Message
}](text string) proto.Message {
	m := P(new(T))
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		panic(err)
	}
	return m
}

func twoModels() string {
	return fmt.Sprintf(`model_config_list {
		config { name: "m" base_path: %q model_platform: "tensorflow" version_labels { key: "stable" value: 1 } }
		config { name: 'module', base_path: %q, model_type: TENSORFLOW, model_version_policy: { all: {} }
			logging_config { log_collector_config { type: "" filename_prefix: "log" } sampling_config { sampling_rate: 1 } } } }`, estimatorDir, moduleDir)
}

func TestGRPC(t *testing.T) {
	s := start(t, "--model_config_file", write(t, twoModels()))
	example := must(proto.Marshal(parse[tfpb.Example](`features { feature { key: "x" value { float_list { value: 2 } } } }`)))
	var escaped string
	for _, b := range example {
		escaped += fmt.Sprintf(`\x%02x`, b)
	}
	input := ` input { example_list { examples: "` + escaped + `" } }`
	asked := func(key string) string { return `model_spec { name: "m" signature_name: "` + key + `" }` }
	answered := func(key string) string { return strings.Replace(asked(key), "}", "version { value: 1 } }", 1) }
	x := func(rest string) string { return ` inputs { key: "x" value { dtype: DT_FLOAT ` + rest + ` } }` }
	const (
		row     = `tensor_shape { dim { size: 1 } dim { size: 1 } }`
		classes = `{ classifications { classes { label: "low" score: -3 } classes { label: "high" score: 3 } } }`
	)
	predict, predicted := parse[servingpb.PredictRequest], parse[servingpb.PredictResponse]
	for _, c := range []struct {
		method   string
		in, want proto.Message
		code     codes.Code
	}{
		{
			prediction + "Predict", predict(`model_spec { name: "m" version_label: "stable" }` + x(row+" float_val: 2")),
			predicted(answered("serving_default") + `outputs { key: "y" value { dtype: DT_FLOAT float_val: 3 ` + row + `} }`), codes.OK,
		},
		{
			prediction + "Predict", predict(`model_spec { name: "module" } output_filter: "sum"` + x(row+" float_val: 2")),
			predicted(`model_spec { name: "module" version { value: 1 } signature_name: "serving_default" }
				outputs { key: "sum" value { dtype: DT_FLOAT float_val: 2 tensor_shape { dim { size: 1 } } } }`), codes.OK,
		},
		{
			prediction + "Classify", parse[servingpb.ClassificationRequest](asked("classify") + input),
			parse[servingpb.ClassificationResponse](answered("classify") + "result" + classes), codes.OK,
		},
		{
			prediction + "Regress", parse[servingpb.RegressionRequest](asked("regress") + input),
			parse[servingpb.RegressionResponse](answered("regress") + "result { regressions { value: 3 } }"), codes.OK,
		},
		{
			prediction + "MultiInference", parse[servingpb.MultiInferenceRequest](input +
				`tasks {` + asked("regress") + `method_name: "tensorflow/serving/regress" }
				 tasks {` + asked("classify") + `method_name: "tensorflow/serving/classify" }`),
			parse[servingpb.MultiInferenceResponse](`results {` + answered("regress") + `regression_result { regressions { value: 3 } } }
				results {` + answered("classify") + `classification_result` + classes + `}`), codes.OK,
		},
		{
			management + "GetModelStatus", parse[servingpb.GetModelStatusRequest](asked("")),
			parse[servingpb.GetModelStatusResponse](`model_version_status { version: 1 state: AVAILABLE status {} }`), codes.OK,
		},
		{prediction + "Predict", predict(""), predicted(""), codes.InvalidArgument},
		{prediction + "Predict", predict(`model_spec { name: "other" }`), predicted(""), codes.NotFound},
		{prediction + "Predict", predict(asked("other")), predicted(""), codes.FailedPrecondition},
		{prediction + "Predict", predict(asked("")), predicted(""), codes.InvalidArgument},
		{prediction + "Predict", predict(asked("") + x(row) + `output_filter: "z"`), predicted(""), codes.InvalidArgument},
		{prediction + "Predict", predict(asked("") + x("tensor_shape { dim { size: 1000000000 } }")), predicted(""), codes.ResourceExhausted},
		{prediction + "Predict", predict(asked("") + x("tensor_shape { dim { size: -1 } }")), predicted(""), codes.InvalidArgument},
		{prediction + "Predict", predict(asked("") + `inputs { key: "x" value { dtype: DT_RESOURCE } }`), predicted(""), codes.InvalidArgument},
		{prediction + "MultiInference", predict(""), predicted(""), codes.InvalidArgument},
		{management + "HandleReloadConfigRequest", parse[servingpb.ReloadConfigRequest]("config { model_config_list {} }"), predicted(""), codes.PermissionDenied},
	} {
		got := c.want.ProtoReflect().New().Interface()
		err := s.conn.Invoke(t.Context(), c.method, c.in, got)
		if diff := cmp.Diff(c.want, got, protocmp.Transform()); grpcstatus.Code(err) != c.code || diff != "" {
			t.Errorf("%s {%v}: %v\n%s", c.method, c.in, err, diff)
		}
	}

	metadata, signatures := new(servingpb.GetModelMetadataResponse), new(servingpb.SignatureDefMap)
	check(t, s.conn.Invoke(t.Context(), prediction+"GetModelMetadata",
		parse[servingpb.GetModelMetadataRequest](asked("")+`metadata_field: "signature_def"`), metadata))
	packed := metadata.Metadata["signature_def"]
	check(t, proto.Unmarshal(packed.GetValue(), signatures))
	if packed.TypeUrl != "type.googleapis.com/tensorflow.serving.SignatureDefMap" || signatures.SignatureDef["regress"] == nil {
		t.Errorf("the metadata is %v", metadata)
	}
}

func TestREST(t *testing.T) {
	s := start(t, "--model_base_path", estimatorDir, "--enable_batching",
		"--batching_parameters_file", write(t, "max_batch_size { value: 8 } allowed_batch_sizes: [4, 8]"))
	if host, _, _ := net.SplitHostPort(s.rest); host != "127.0.0.1" {
		t.Errorf("the server listens on %s", s.rest)
	}
	for _, c := range [][3]string{
		{"/v1/models/m:predict", `{"instances": [[2], [4]]}`, `200 {"predictions": [[3.0],[4.0]]}`},
		{"/v1/models/m:regress", `{"signature_name": "regress", "examples": [{"x": 1.0}]}`, `200 {"results": [2.5]}`},
		{"/v1/models/half:predict", `{}`, `404 {"error": "Servable not found for request: Latest(half)"}`},
		{"/v1/models", "", `400 {"error": "Missing model name in request"}`},
		{"/readyz", "", `200 {"status": "ok"}`},
	} {
		if code, text := s.ask(t.Context(), c[0], c[1]); fmt.Sprint(code, " ", text) != c[2] {
			t.Errorf("%s: got %d %s, want %s", c[0], code, text, c[2])
		}
	}
	for series, want := range map[string]float64{
		`weft_requests_total{code="OK",method="Predict",model="m",protocol="rest"}`:      1,
		`weft_requests_total{code="NotFound",method="Predict",model="",protocol="rest"}`: 1,
		`weft_batch_rows_sum{model="m"}`:                                                 3,
		`weft_model_version{model="m",version="1"}`:                                      1,
	} {
		if got := s.metric(series); got != want {
			t.Errorf("%s is %v, not %v", series, got, want)
		}
	}
}

func TestFlagsOfTensorFlowServing(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(estimatorDir)))
	check(t, os.CopyFS(dir, fstest.MapFS{"assets.extra/tf_serving_warmup_requests": {Data: []byte("damaged")}}))
	s := start(t, "--model_base_path="+dir, "--enable_model_warmup=false", "--enable_batching=true",
		"--monitoring_config_file="+write(t, `prometheus_config { enable: true, path: "/own/path" }`),
		"--tensorflow_session_parallelism=2", "--tensorflow_inter_op_parallelism=2", "--rest_api_num_threads", "16",
		"--per_process_gpu_memory_fraction=0.5", "--grpc_channel_arguments=grpc.max_connection_age_ms=5000",
		"--flush_filesystem_caches=false", "--allow_version_labels_for_unavailable_models", "--max_num_load_retries=0")
	if code, text := s.ask(t.Context(), "/own/path", ""); code != http.StatusOK || !strings.Contains(text, "weft_model_version") {
		t.Errorf("the metrics are %d %.80s", code, text)
	}
}

func TestCompressedGRPC(t *testing.T) {
	s, out := start(t, estimatorDir), new(servingpb.GetModelStatusResponse)
	check(t, s.conn.Invoke(t.Context(), management+"GetModelStatus",
		parse[servingpb.GetModelStatusRequest](`model_spec { name: "m" }`), out, grpc.UseCompressor(gzip.Name)))
	if len(out.ModelVersionStatus) != 1 {
		t.Errorf("got %v", out)
	}
}

func TestReload(t *testing.T) {
	file := write(t, "model_config_list {}")
	s := start(t, "--model_config_file", file, "--model_config_file_poll_wait_seconds=0.01", "--allow_config_reload")
	isServed := func() bool {
		code, _ := s.ask(t.Context(), "/v1/models/module/metadata", "")
		return code == http.StatusOK
	}
	reload := func(config string) error {
		return s.conn.Invoke(t.Context(), management+"HandleReloadConfigRequest",
			parse[servingpb.ReloadConfigRequest]("config {"+config+"}"), new(servingpb.ReloadConfigResponse))
	}
	check(t, os.WriteFile(file, []byte(twoModels()), 0o600))
	await(t, "the file is applied", isServed)
	err := reload(fmt.Sprintf(`model_config_list { config { name: "empty" base_path: %q } }`, t.TempDir()))
	if grpcstatus.Code(err) != codes.NotFound || !isServed() {
		t.Errorf("a model without versions gave %v", err)
	}
	if check(t, reload("model_config_list {}")); isServed() {
		t.Error("a model that was removed is served")
	}
}

func TestStartingFailsWithTheReason(t *testing.T) {
	for says, args := range map[string][]string{
		"--model_base_path": {},
		"has no version":    {t.TempDir()},
		"model.export":      {"../../savedmodel/testdata/unsaved"},
		"--tls_key_file":    {estimatorDir, "--tls_client_ca_file", write(t, "")},
		"server_key":        {estimatorDir, "--ssl_config_file", write(t, "")},
		"unknown flag":      {estimatorDir, "--use_alts_credentials"},
		"--enable_batching": {estimatorDir, "--batching_parameters_file", write(t, "")},
	} {
		out, err := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--port=-1", "--rest_api_port=-1"}, args...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), says) {
			t.Errorf("%q: %v, %s", args, err, out)
		}
	}
}

// selfSigned returns a certificate for loopback, and its key.
func selfSigned() (certificate, key []byte) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	signed := must(x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private))
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))})
}

func TestClientCertificates(t *testing.T) {
	certificate, key := selfSigned()
	file, roots := write(t, string(certificate)), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	config := fmt.Sprintf("server_key: %q server_cert: %q custom_ca: %[2]q client_verify: true", key, certificate)
	for _, s := range []*server{
		start(t, estimatorDir, "--tls_cert_file", file, "--tls_key_file", write(t, string(key)), "--tls_client_ca_file", file),
		start(t, estimatorDir, "--ssl_config_file", write(t, config)),
	} {
		s.wantOnlyClient(t, roots, must(tls.X509KeyPair(certificate, key)))
	}
}

// wantOnlyClient checks that both ports answer a client with the trusted certificate, and no other.
func (s *server) wantOnlyClient(t *testing.T, roots *x509.CertPool, trusted tls.Certificate) {
	t.Helper()
	for name, own := range map[string][]tls.Certificate{
		"trusted": {trusted}, "unknown": {must(tls.X509KeyPair(selfSigned()))}, "none": nil,
	} {
		config := &tls.Config{RootCAs: roots, Certificates: own}
		conn := must(grpc.NewClient(s.grpc, grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithNoProxy()))
		_, rpcErr := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
		conn.Close()
		response, webErr := (&http.Client{Transport: &http.Transport{TLSClientConfig: config}}).Get("https://" + s.rest + "/healthz")
		if webErr == nil {
			response.Body.Close()
		}
		if want := name == "trusted"; (rpcErr == nil) != want || (webErr == nil) != want {
			t.Errorf("%s certificate: gRPC gave %v, and REST %v", name, rpcErr, webErr)
		}
	}
}
