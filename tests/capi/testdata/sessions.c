// Runs, partial runs, options, devices and the older sessions.
#include "transcript.h"

static TF_Graph* g;
static TF_Output a, b, plus_two, total;

static void runs(TF_Session* s) {
  TF_Tensor *one = INT(1), *results[3];
  show_run("fed", s, a, INTS(1, 2), plus_two);
  show_run("other shape", s, a, INT(1), plus_two);
  show_run("empty", s, a, tensor_of(TF_INT32, DIMS(0, 3), NONE), plus_two);
  show_run("not fed", s, a, NULL, plus_two);
  show_run("other type", s, a, FLOAT(1), plus_two);
  show_run("no such output", s, a, INT(1), AT(plus_two, 1));
  show_run("no such feed", s, AT(a, 1), INT(1), plus_two);
  TF_SessionRun(s, NULL, ARRAY(TF_Output, a, a), LIST(TF_Tensor*, one, one), &plus_two, results, 1, NONE, NULL, status);
  code("fed twice");
  TF_SessionRun(s, NULL, ARRAY(TF_Output, b, a), LIST(TF_Tensor*, one, one), ARRAY(TF_Output, total, plus_two, total),
                results, 3, NONE, NULL, status);
  for (int i = 0; i < 3; i++) show_tensor("fetched twice", results[i]);
  TF_SessionRun(s, NULL, NULL, NONE, NULL, NONE, NONE, NULL, status);
  code("nothing to do");
  show_run("added later", s, a, INT(1), APPLY(g, "Neg", "later", plus_two));

  TF_Graph* other = TF_NewGraph();
  show_run("namesake from another graph", s, placeholder(other, "a", TF_INT32), INT(5), plus_two);
  show_run("stranger", s, a, INT(5), placeholder(other, "stranger", TF_INT32));
  const TF_Operation* target = APPLY(other, "Neg", "target", placeholder(other, "b", TF_INT32)).oper;
  TF_SessionRun(s, NULL, NULL, NONE, NULL, NONE, &target, 1, NULL, status);
  code("stranger as a target");
  TF_DeleteGraph(other);

  const TF_Buffer trace = {BYTES("\x08\x03"), NULL}, damaged = {BYTES("\xff"), NULL};
  for (int i = 0; i < 3; i++) {
    TF_Buffer* metadata = TF_NewBuffer();
    TF_SessionRun(s, ARRAY(const TF_Buffer*, NULL, &trace, &damaged)[i], &a, &one, 1, &plus_two, results, 1, NONE, metadata, status);
    printf("run options: code %d, metadata %d\n", take_code(), metadata->length > 0);
    show_tensor("run options", results[0]);
    TF_DeleteBuffer(metadata);
  }
  TF_SessionRun(s, NULL, &a, &one, 1, &plus_two, results, 1, NONE, &(TF_Buffer){"full", 4, NULL}, status);
  code("metadata not empty");
  TF_DeleteTensor(one);
}

static void variables(TF_Session* s) {
  TF_Output v = variable(g, "v"), value = placeholder(g, "value", TF_FLOAT), read = read_variable(g, "read", v);
  const TF_Operation* assign = APPLY(g, "AssignVariableOp", "assign", v, value).oper;
  show_run("not assigned", s, v, NULL, read);
  TF_Tensor *pair = FLOATS(1, 2), *handle;
  TF_SessionRun(s, NULL, &value, &pair, 1, &v, &handle, 1, &assign, 1, NULL, status);
  MUST();
  TF_DeleteTensor(pair);
  printf("handle: type %d, rank %d\n", TF_TensorType(handle), TF_NumDims(handle));
  TF_DeleteTensor(handle);
  show_run("assigned", s, v, NULL, read);
}

static void instalment(const char* label, TF_Session* s, const char* handle, TF_Output* feed, TF_Output fetch) {
  TF_Tensor *value = INT(10), *result = NULL;
  TF_SessionPRun(s, handle, feed, &value, feed != NULL, &fetch, &result, 1, NONE, status);
  code(label);
  show_tensor(label, result);
  TF_DeleteTensor(value);
}

static void partial_runs(TF_Session* s) {
  const char* handle;
  TF_SessionPRunSetup(s, OUTPUTS(a, b), OUTPUTS(plus_two, total), NONE, &handle, status);
  instalment("too soon", s, handle, &a, total);
  instalment("not set up", s, handle, NULL, b);
  instalment("first", s, handle, &a, plus_two);
  instalment("fed again", s, handle, &a, total);
  instalment("fetched again", s, handle, NULL, plus_two);
  instalment("last", s, handle, &b, total);
  instalment("ended", s, handle, &b, total);
  instalment("unknown handle", s, "nonesuch", &a, plus_two);
  TF_DeletePRunHandle(handle);
  TF_SessionPRunSetup(s, OUTPUTS(a), OUTPUTS(plus_two), NONE, &handle, status);
  TF_DeletePRunHandle(handle);
  TF_SessionPRunSetup(s, OUTPUTS(a), NONE, NONE, &handle, status);
  code("setup without fetches");
}

static void show_devices(TF_DeviceList* list) {
  for (int i = 0; i < TF_DeviceListCount(list); i++) {
    printf("%s %s %d %d\n", TF_DeviceListName(list, i, status), TF_DeviceListType(list, i, status),
           TF_DeviceListMemoryBytes(list, i, status) > 0, TF_DeviceListIncarnation(list, i, status) != 0);
  }
  printf("out of range: %d %ld\n", TF_DeviceListName(list, 9, status) == NULL, (long)TF_DeviceListMemoryBytes(list, -1, status));
  code("out of range");
  TF_DeleteDeviceList(list);
}

static void configured(void) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_SetConfig(options, BYTES("\xff"), status);
  code("damaged config");
  TF_SetConfig(options, BYTES("\x0a\x07\x0a\x03" "CPU\x10\x02"), status);
  TF_Session* s = TF_NewSession(g, options, status);
  show_devices(TF_SessionListDevices(s, status));
  for (const char** device = ARRAY(const char*, "CPU:1", "CPU:2", NULL); *device; device++) {
    char name[] = {'p', (*device)[4], 0}, full[32];
    snprintf(full, sizeof full, "/device:%s", *device);
    TF_OperationDescription* desc = begin(g, "Neg", name, OUTPUTS(a));
    TF_SetDevice(desc, full);
    show_run(*device, s, a, INT(1), finish(desc));
  }
  TF_DeleteSession(s, status);
  TF_SetTarget(options, "nonesuch");
  printf("unknown target: %d\n", TF_NewSession(g, options, status) == NULL);
  code("unknown target");
  TF_DeleteSessionOptions(options);
}

static void deprecated(TF_Buffer* def) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_DeprecatedSession* s = TF_NewDeprecatedSession(options, status);
  TF_Tensor *one = INT(1), *result = NULL;
#define RUN(label, feed, fetch)                                                                                        \
  TF_Run(s, NULL, ARRAY(const char*, feed), &one, 1, ARRAY(const char*, fetch), &result, 1, NONE, NULL, status), \
      code(label), show_tensor(label, result)
  RUN("no graph", "a", "plus_two");
  TF_ExtendGraph(s, def->data, def->length, status);
  RUN("by name", "a:0", "plus_two");
  RUN("unknown name", "a", "nonesuch");
  TF_ExtendGraph(s, BYTES("\x0a\x14\x0a\x01n\x12\x03Neg\x1a\x01" "a\x2a\x07\x0a\x01T\x12\x02\x30\x03\x22\x03\x08\xd1\x10"), status);
  code("extend");
  RUN("extended", "a", "n");
  TF_ExtendGraph(s, def->data, def->length, status);
  code("names taken");
  const char *handle, *feed = "a:0", *fetch = "plus_two:0";
  TF_PRunSetup(s, &feed, 1, &fetch, 1, NONE, &handle, status);
  TF_PRun(s, handle, &feed, &one, 1, &fetch, &result, 1, NONE, status);
  show_tensor("partial", result);
  TF_DeletePRunHandle(handle);
  show_devices(TF_DeprecatedSessionListDevices(s, status));
  TF_Reset(options, NONE, status);
  code("reset");
  RUN("after a reset", "a", "n");
  TF_CloseDeprecatedSession(s, status);
  TF_DeleteDeprecatedSession(s, status);
  TF_DeleteSessionOptions(options);
}

static void saved_models(void) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_LoadSessionFromSavedModel(options, NULL, "nonesuch", LIST(const char*, "serve"), g, NULL, status);
  code("SavedModel into a graph that is not empty");
  TF_Graph* empty = TF_NewGraph();
  TF_LoadSessionFromSavedModel(options, NULL, "nonesuch", LIST(const char*, "serve"), empty, NULL, status);
  code("no such SavedModel");
  const char* dir = "../../savedmodel/testdata/module";
  TF_LoadSessionFromSavedModel(options, NULL, dir, LIST(const char*, "train"), empty, NULL, status);
  code("other tags");
  TF_Buffer* meta_graph = TF_NewBuffer();
  TF_Session* s = TF_LoadSessionFromSavedModel(options, NULL, dir, LIST(const char*, "serve"), empty, meta_graph, status);
  code("SavedModel");
  printf("meta graph %d, %d functions\n", meta_graph->length > 1000, TF_GraphNumFunctions(empty));
  size_t position = 0;
  for (TF_Operation* op; (op = TF_GraphNextOperation(empty, &position));) {
    if (strcmp(TF_OperationOpType(op), "ReadVariableOp") || TF_OperationOutputType((TF_Output){op, 0}) != TF_FLOAT) continue;
    show_run(TF_OperationName(op), s, a, NULL, (TF_Output){op, 0});
    break;
  }
  TF_DeleteSession(s, status);
  TF_DeleteBuffer(meta_graph);
  TF_DeleteGraph(empty);
  TF_DeleteSessionOptions(options);
}

// A variable keeps the strings that it was fed, whatever the caller then does with their bytes.
static void kept_strings(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Output fed = placeholder(graph, "fed", TF_STRING), same = APPLY(graph, "Identity", "same", fed);
  TF_Output twice = APPLY(graph, "Gather", "twice", same, constant(graph, "rows", INTS(0, 0)));
  TF_OperationDescription* desc = TF_NewOperation(graph, "VariableV2", "kept");
  TF_SetAttrType(desc, "dtype", TF_STRING);
  TF_SetAttrShape(desc, "shape", DIMS(2));
  TF_Output kept = finish(desc), assign = APPLY(graph, "Assign", "assign", kept, twice);
  TF_Session* s = open_session(graph);
  show_run("rearranged strings", s, fed, STRINGS("one", ""), twice);
  TF_Tensor* value = STRINGS("");
  TF_StringCopy(TF_TensorData(value), BYTES("before"));
  TF_SessionRun(s, NULL, &fed, &value, 1, NULL, NONE, (const TF_Operation**)&assign.oper, 1, NULL, status);
  MUST();
  TF_StringCopy(TF_TensorData(value), BYTES("AFTER!"));
  show_run("kept strings", s, fed, NULL, kept);
  TF_DeleteTensor(value);
  TF_DeleteSession(s, status);
  TF_DeleteGraph(graph);
}

int main(void) {
  g = TF_NewGraph();
  a = placeholder(g, "a", TF_INT32), b = placeholder(g, "b", TF_INT32);
  plus_two = APPLY(g, "Add", "plus_two", a, constant(g, "two", INT(2))), total = APPLY(g, "Add", "total", plus_two, b);
  TF_Buffer* def = serialized(g);
  TF_Session* s = open_session(g);
  partial_runs(s);
  runs(s);
  variables(s);
  TF_ExtendSession(s, status);
  code("extend");
  configured();
  saved_models();
  kept_strings();
  TF_DeleteGraph(g);
  show_run("graph deleted", s, a, INT(1), plus_two);
  TF_CloseSession(s, status);
  TF_CloseSession(s, status);
  code("closed twice");
  show_run("closed", s, a, INT(1), plus_two);
  TF_DeleteSession(s, status);
  TF_DeleteSession(NULL, status);
  code("deleted");
  deprecated(def);
}
