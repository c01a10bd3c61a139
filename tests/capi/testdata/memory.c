// Creates, runs and deletes, over and over. After each tenth of the rounds it prints the KiB that malloc has handed out
// and the KiB that are resident.
//
// usage: memory ROUNDS
#include <malloc.h>
#include <unistd.h>

#include "tensorflow/c/eager/c_api.h"
#include "transcript.h"

static void report(void) {
  long pages = 0;
  FILE* f = fopen("/proc/self/statm", "r");
  if (!f || fscanf(f, "%*d %ld", &pages) != 1) exit(1);
  fclose(f);
  printf("%zu %ld\n", mallinfo2().uordblks >> 10, pages * getpagesize() >> 10);
}

static void run_eagerly(TFE_Context* context, TF_Tensor* value) {
  TFE_TensorHandle *in = TFE_NewTensorHandle(value, status), *out;
  TFE_Op* op = TFE_NewOp(context, "StringUpper", status);
  TFE_OpAddInput(op, in, status);
  TFE_Execute(op, &out, &(int){1}, status);
  MUST();
  TF_DeleteTensor(TFE_TensorHandleResolve(out, status));
  TFE_DeleteOp(op);
  TFE_DeleteTensorHandle(in);
  TFE_DeleteTensorHandle(out);
}

// One graph, session and context, for a hundred rounds.
static void lifetime(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_STRING);
  TF_Output fetches[] = {APPLY(g, "Add", "y", x, x), APPLY(g, "StringLength", "n", x), variable(g, "v")};
  TF_Session* s = open_session(g);
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_Context* context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  for (int i = 0; i < 100; i++) {
    TF_Tensor *in = STRINGS("short", "a string that is not small"), *out[3];
    TF_SessionRun(s, NULL, &x, &in, 1, fetches, out, 3, NONE, NULL, status);
    MUST();
    for (int j = 0; j < 3; j++) TF_DeleteTensor(out[j]);
    if (i % 10 == 0) run_eagerly(context, in);
    TF_DeleteTensor(in);
  }
  const char* handle;
  TF_SessionPRunSetup(s, &x, 1, fetches, 1, NONE, &handle, status);
  TF_DeletePRunHandle(handle);
  TF_DeleteDeviceList(TF_SessionListDevices(s, status));
  TF_DeleteBuffer(serialized(g));
  TF_FinishOperation(TF_NewOperation(g, "Neg", TF_OperationName(x.oper)), status);  // fails
  TFE_DeleteContext(context);
  TF_DeleteGraph(g);
  TF_DeleteSession(s, status);
}

int main(int argc, char** argv) {
  for (int tenth = 0; tenth < 10; tenth++) {
    for (int i = 0; i < atoi(argv[1]) / 1000; i++) lifetime();
    report();
  }
}
