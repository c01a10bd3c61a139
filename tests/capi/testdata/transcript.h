// What the test programs share: a status, printing, and short ways to build and run.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

#define UNUSED __attribute__((unused))
#define ARRAY(type, ...) ((type[]){__VA_ARGS__})
#define COUNT(type, ...) ((int)(sizeof ARRAY(type, __VA_ARGS__) / sizeof(type)))
// An array and its length, as two arguments.
#define LIST(type, ...) ARRAY(type, __VA_ARGS__), COUNT(type, __VA_ARGS__)
#define DIMS(...) LIST(int64_t, __VA_ARGS__)
#define OUTPUTS(...) LIST(TF_Output, __VA_ARGS__)
#define NONE NULL, 0
#define BYTES(literal) literal, sizeof literal - 1

static TF_Status* status;

__attribute__((constructor)) static void start(void) {
  status = TF_NewStatus();
  setvbuf(stdout, NULL, _IOLBF, 0);
}

// Returns the code of the last call, and clears it: many of TensorFlow's functions leave an old error in place.
UNUSED static int take_code(void) {
  int last = TF_GetCode(status);
  TF_SetStatus(status, TF_OK, "");
  return last;
}

// Prints the code of the last call, and returns whether it is TF_OK. Messages differ between libraries.
UNUSED static bool code(const char* label) {
  if (TF_GetCode(status)) fprintf(stderr, "%s: %s\n", label, TF_Message(status));
  int last = take_code();
  printf("%s: code %d\n", label, last);
  return last == TF_OK;
}

#define MUST()                                                              \
  do {                                                                      \
    if (TF_GetCode(status)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, TF_Message(status)); \
      exit(1);                                                              \
    }                                                                       \
  } while (0)

// Prints a message for the test to decode, and deletes it.
UNUSED static void show_proto(const char* label, const char* type, TF_Buffer* buffer) {
  printf("%s: proto %s ", label, type);
  for (size_t i = 0; i < buffer->length; i++) printf("%02x", ((const unsigned char*)buffer->data)[i]);
  printf("\n");
  TF_DeleteBuffer(buffer);
}

// Shows what call puts in the buffer `out`.
#define SHOW(label, type, call)                               \
  do {                                                        \
    TF_Buffer* out = TF_NewBuffer();                          \
    call;                                                     \
    if (TF_GetCode(status)) code(label), TF_DeleteBuffer(out); \
    else show_proto(label, "tf." type, out);                  \
  } while (0)
#define SHOW_GRAPH(label, g) SHOW(label, "GraphDef", TF_GraphToGraphDef(g, out, status))
#define SHOW_NODE(label, op) SHOW(label, "NodeDef", TF_OperationToNodeDef(op, out, status))

// Prints a tensor, and deletes it.
UNUSED static void show_tensor(const char* label, TF_Tensor* t) {
  if (!t) {
    printf("%s: NULL\n", label);
    return;
  }
  printf("%s: type %d [", label, TF_TensorType(t));
  for (int i = 0; i < TF_NumDims(t); i++) printf(i ? ",%ld" : "%ld", (long)TF_Dim(t, i));
  printf("]");
  void* data = TF_TensorData(t);
  for (int64_t i = 0; i < TF_TensorElementCount(t); i++) {
    TF_TString* s = (TF_TString*)data + i;
    switch (TF_TensorType(t)) {
      case TF_FLOAT: printf(" %.5g", ((float*)data)[i]); break;
      case TF_INT32: printf(" %d", ((int32_t*)data)[i]); break;
      case TF_INT64: printf(" %ld", (long)((int64_t*)data)[i]); break;
      case TF_BOOL: case TF_UINT8: printf(" %d", ((uint8_t*)data)[i]); break;
      case TF_STRING: printf(" '%.*s'", (int)TF_StringGetSize(s), TF_StringGetDataPointer(s)); break;
      default: printf(" ?");
    }
  }
  printf("\n");
  TF_DeleteTensor(t);
}

UNUSED static void show_output(const char* label, TF_Output o) {
  printf("%s: %s:%d\n", label, o.oper ? TF_OperationName(o.oper) : "NULL", o.index);
}

UNUSED static void show_shape(const char* label, TF_Graph* g, TF_Output o) {
  int64_t dims[8];
  int rank = TF_GraphGetTensorNumDims(g, o, status);
  TF_GraphGetTensorShape(g, o, dims, rank, status);
  printf("%s: code %d rank %d", label, take_code(), rank);
  for (int i = 0; i < rank; i++) printf(" %ld", (long)dims[i]);
  printf("\n");
}

UNUSED static TF_Tensor* tensor_of(TF_DataType dtype, const int64_t* dims, int rank, const void* data, int count) {
  TF_Tensor* t = TF_AllocateTensor(dtype, dims, rank, count * TF_DataTypeSize(dtype));
  if (count) memcpy(TF_TensorData(t), data, TF_TensorByteSize(t));
  return t;
}

#define INT(value) tensor_of(TF_INT32, NONE, LIST(int32_t, value))
#define FLOAT(value) tensor_of(TF_FLOAT, NONE, LIST(float, value))
#define INTS(...) tensor_of(TF_INT32, DIMS(COUNT(int32_t, __VA_ARGS__)), LIST(int32_t, __VA_ARGS__))
#define FLOATS(...) tensor_of(TF_FLOAT, DIMS(COUNT(float, __VA_ARGS__)), LIST(float, __VA_ARGS__))

// A vector of views of the strings.
UNUSED static TF_Tensor* strings_of(const char** strings, int count) {
  TF_Tensor* t = TF_AllocateTensor(TF_STRING, DIMS(count), count * sizeof(TF_TString));
  TF_TString* cells = TF_TensorData(t);
  for (int i = 0; i < count; i++) {
    TF_StringInit(&cells[i]);
    TF_StringAssignView(&cells[i], strings[i], strlen(strings[i]));
  }
  return t;
}
#define STRINGS(...) strings_of(LIST(const char*, __VA_ARGS__))

UNUSED static TF_OperationDescription* begin(TF_Graph* g, const char* type, const char* name, TF_Output* inputs, int n) {
  TF_OperationDescription* desc = TF_NewOperation(g, type, name);
  for (int i = 0; i < n; i++) TF_AddInput(desc, inputs[i]);
  return desc;
}

UNUSED static TF_Output finish(TF_OperationDescription* desc) {
  TF_Operation* op = TF_FinishOperation(desc, status);
  MUST();
  return (TF_Output){op, 0};
}

#define APPLY(g, type, name, ...) finish(begin(g, type, name, OUTPUTS(__VA_ARGS__)))
#define AT(output, i) ((TF_Output){(output).oper, i})

UNUSED static TF_Output placeholder(TF_Graph* g, const char* name, TF_DataType dtype) {
  TF_OperationDescription* desc = TF_NewOperation(g, "Placeholder", name);
  TF_SetAttrType(desc, "dtype", dtype);
  return finish(desc);
}

// Deletes value.
UNUSED static TF_Output constant(TF_Graph* g, const char* name, TF_Tensor* value) {
  TF_OperationDescription* desc = TF_NewOperation(g, "Const", name);
  TF_SetAttrType(desc, "dtype", TF_TensorType(value));
  TF_SetAttrTensor(desc, "value", value, status);
  TF_DeleteTensor(value);
  return finish(desc);
}

UNUSED static TF_Output variable(TF_Graph* g, const char* name) {
  TF_OperationDescription* desc = TF_NewOperation(g, "VarHandleOp", name);
  TF_SetAttrType(desc, "dtype", TF_FLOAT);
  TF_SetAttrShape(desc, "shape", DIMS(2));
  TF_SetAttrString(desc, "shared_name", name, strlen(name));
  return finish(desc);
}

UNUSED static TF_Output read_variable(TF_Graph* g, const char* name, TF_Output handle) {
  TF_OperationDescription* desc = begin(g, "ReadVariableOp", name, OUTPUTS(handle));
  TF_SetAttrType(desc, "dtype", TF_FLOAT);
  return finish(desc);
}

UNUSED static TF_Session* open_session(TF_Graph* g) {
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* session = TF_NewSession(g, options, status);
  MUST();
  TF_DeleteSessionOptions(options);
  return session;
}

// Feeds value, if it is not NULL, and deletes it. Prints the fetch or the code.
UNUSED static void show_run(const char* label, TF_Session* session, TF_Output feed, TF_Tensor* value, TF_Output fetch) {
  TF_Tensor* result = NULL;
  TF_SessionRun(session, NULL, &feed, &value, value != NULL, &fetch, &result, 1, NONE, NULL, status);
  if (TF_GetCode(status)) code(label);
  show_tensor(label, result);
  TF_DeleteTensor(value);
}

// show_run in a session of its own.
UNUSED static void evaluate(const char* label, TF_Graph* g, TF_Output feed, TF_Tensor* value, TF_Output fetch) {
  TF_Session* session = open_session(g);
  show_run(label, session, feed, value, fetch);
  TF_DeleteSession(session, status);
}

UNUSED static TF_Buffer* serialized(TF_Graph* g) {
  TF_Buffer* def = TF_NewBuffer();
  TF_GraphToGraphDef(g, def, status);
  MUST();
  return def;
}

// Describes: while (i < limit) i++, with the variables i and limit.
UNUSED static void count_up(TF_WhileParams* p, const char* name) {
  p->name = name;
  p->cond_output = APPLY(p->cond_graph, "Less", "less", p->cond_inputs[0], p->cond_inputs[1]);
  p->body_outputs[0] = APPLY(p->body_graph, "Add", "add", p->body_inputs[0], constant(p->body_graph, "one", INT(1)));
  p->body_outputs[1] = p->body_inputs[1];
}
