package serve_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/weft/weft/proto/servingpb"
	"github.com/weft/weft/serve"
)

func Example() {
	server, err := serve.New(context.Background(), serve.Options{
		Models: []*servingpb.ModelConfig{{Name: "line", BasePath: "../savedmodel/testdata/estimator"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	response := httptest.NewRecorder()
	server.ServeHTTP(response, httptest.NewRequest("POST", "/v1/models/line:predict", strings.NewReader(`{"instances": [[1], [2]]}`)))
	fmt.Print(response.Body)
	// Output: {"predictions": [[2.5],[3.0]]}
}
