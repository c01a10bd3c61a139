// Eager execution.
#include "tensorflow/c/eager/c_api.h"

#include "transcript.h"

static TFE_Context* context;

// Deletes t.
static TFE_TensorHandle* handle(TF_Tensor* t) {
  TFE_TensorHandle* h = TFE_NewTensorHandle(t, status);
  TF_DeleteTensor(t);
  return h;
}

static TFE_Op* op_of(const char* type, TFE_TensorHandle** inputs, int n) {
  TFE_Op* op = TFE_NewOp(context, type, status);
  for (int i = 0; i < n && op; i++) TFE_OpAddInput(op, inputs[i], status);
  MUST();
  return op;
}
#define OP(type, ...) op_of(type, LIST(TFE_TensorHandle*, __VA_ARGS__))

// Prints the outputs, and returns the first.
static TFE_TensorHandle* execute(const char* label, TFE_Op* op) {
  TFE_TensorHandle* outputs[4] = {0};
  int n = 4;
  TFE_Execute(op, outputs, &n, status);
  if (!code(label)) return NULL;
  for (int i = 0; i < n; i++) show_tensor("  output", TFE_TensorHandleResolve(outputs[i], status));
  return outputs[0];
}

static void handles(void) {
  TF_Tensor* t = tensor_of(TF_FLOAT, DIMS(1, 2), LIST(float, 1, 2));
  void* data = TF_TensorData(t);
  TFE_TensorHandle *h = handle(t), *shared = TFE_TensorHandleCopySharingTensor(h, status);
  TFE_DeleteTensorHandle(h);
  printf("type %d, rank %d, size %ld, elements %ld on %s\n", TFE_TensorHandleDataType(shared),
         TFE_TensorHandleNumDims(shared, status), (long)TFE_TensorHandleDim(shared, 1, status),
         (long)TFE_TensorHandleNumElements(shared, status), TFE_TensorHandleDeviceName(shared, status));
  t = TFE_TensorHandleResolve(shared, status);
  printf("no copy: %d\n", TF_TensorData(t) == data);
  TFE_TensorDebugInfo* info = TFE_TensorHandleTensorDebugInfo(shared, status);
  printf("on the device: %d %ld\n", TFE_TensorDebugInfoOnDeviceNumDims(info), (long)TFE_TensorDebugInfoOnDeviceDim(info, 1));
  TFE_DeleteTensorDebugInfo(info);
  const char* devices[] = {"CPU:1", "/job:localhost/replica:0/task:0/device:CPU:0", "", "GPU:0", "?", NULL};
  for (const char** device = devices; *device; device++) {
    h = TFE_TensorHandleCopyToDevice(shared, context, *device, status);
    if (code(*device)) printf("  on %s\n", TFE_TensorHandleBackingDeviceName(h, status));
    TFE_DeleteTensorHandle(h);
  }
  TFE_DeleteTensorHandle(shared);
  show_tensor("outlives its handle", t);
  printf("NULL: %d %d\n", TFE_TensorHandleNumDims(NULL, status), TFE_TensorHandleResolve(NULL, status) == NULL);
  code("NULL");
}

static void inference(TFE_TensorHandle* x, TFE_TensorHandle* zero) {
  TFE_Op* op = op_of("ConcatV2", NONE);
  printf("length: %d\n", TFE_OpGetInputLength(op, "values", status));
  code("length before the inputs");
  TFE_OpAddInputList(op, LIST(TFE_TensorHandle*, x, x, x), status);
  TFE_OpAddInput(op, zero, status);
  printf("%s: %d %d %d %d %d\n", TFE_OpGetName(op, status), TFE_OpGetInputLength(op, "values", status),
         TFE_OpGetOutputLength(op, "output", status), TFE_OpGetFlatInputCount(op, status),
         TFE_OpGetFlatInput(op, 3, status) == zero, TFE_OpGetContext(op, status) == context);
  TFE_OpGetOutputLength(op, "nonesuch", status);
  code("unknown argument");
  execute("list", op);
  printf("inputs left: %d\n", TFE_OpGetFlatInputCount(op, status));
  op = op_of("IdentityN", NONE);
  TFE_OpAddInputList(op, LIST(TFE_TensorHandle*, x, zero, handle(STRINGS("a string that is not small"))), status);
  execute("mixed list", op);
  op = OP("AddN", x, x);
  TFE_OpSetAttrInt(op, "N", 2);
  TFE_OpSetAttrType(op, "T", TF_FLOAT);
  execute("list one by one", op);
  op = OP("Neg", x);
  execute("once", op);
  TFE_OpAddInput(op, handle(FLOAT(5)), status);
  execute("again", op);
  TFE_DeleteOp(op);
  op = OP("Shape", x);
  TFE_OpSetAttrType(op, "out_type", TF_INT64);
  TFE_OpSetAttrType(op, "out_type", TF_INT32);
  execute("set twice", op);
}

static void mistakes(TFE_TensorHandle* x, TFE_TensorHandle* zero) {
  TFE_NewOp(context, "Nonesuch", status);
  code("unknown op");
  execute("too few inputs", OP("Add", x));
  execute("mixed types", OP("Add", x, zero));
  execute("other shapes", OP("Add", x, handle(FLOATS(1, 2, 3))));
  execute("missing attribute", OP("Cast", x));
  execute("type not allowed", OP("Sqrt", zero));
  TFE_TensorHandle* output;
  TFE_Execute(OP("Unique", x), &output, &(int){1}, status);
  code("no room");
  TFE_Op* op = op_of("Neg", NONE);
  TFE_OpAddInputList(op, LIST(TFE_TensorHandle*, x), status);
  code("a list for one tensor");
}

static void devices(TFE_TensorHandle* x) {
  TFE_Op* op = OP("Neg", x);
  printf("device: '%s'\n", TFE_OpGetDevice(op, status));
  TFE_OpSetDevice(op, "?", status);
  code("malformed device");
  TFE_OpSetDevice(op, "/cpu:1", status);
  printf("device: '%s'\n", TFE_OpGetDevice(op, status));
  printf("  on %s\n", TFE_TensorHandleDeviceName(execute("second CPU", op), status));
  op = OP("Neg", x);
  TFE_OpSetDevice(op, "/device:GPU:0", status);
  execute("no GPU", op);
  TF_DeviceList* list = TFE_ContextListDevices(context, status);
  printf("devices: %d, policy %d", TF_DeviceListCount(list), TFE_ContextGetDevicePlacementPolicy(context));
  TFE_ContextSetThreadLocalDevicePlacementPolicy(context, TFE_DEVICE_PLACEMENT_SILENT);
  printf(" then %d\n", TFE_ContextGetDevicePlacementPolicy(context));
  TF_DeleteDeviceList(list);
}

static void attributes(TFE_TensorHandle* x) {
  const char* names[][2] = {{"MatMul", "transpose_a"}, {"Squeeze", "squeeze_dims"}, {"Case", "branches"},
                            {"Const", "value"}, {"MatMul", "nonesuch"}, {"Nonesuch", "T"}};
  for (int i = 0; i < 6; i++) {
    unsigned char is_list = 9;
    TF_AttrType type = TFE_OpNameGetAttrType(context, names[i][0], names[i][1], &is_list, status);
    if (code(names[i][1])) printf("  type %d, list %d\n", type, is_list);
  }
  TFE_Op* op = OP("Bucketize", x);
  TFE_OpSetAttrFloatList(op, "boundaries", LIST(float, 0, 1.5));
  execute("floats", op);
  op = OP("LeakyRelu", handle(FLOAT(-2)));
  TFE_OpSetAttrFloat(op, "alpha", 0.25);
  execute("float", op);
  op = OP("Squeeze", handle(FLOATS(3)));
  TFE_OpSetAttrIntList(op, "squeeze_dims", DIMS(0));
  execute("ints", op);
  op = OP("AsString", x);
  TFE_OpSetAttrBool(op, "scientific", 1);
  TFE_OpSetAttrInt(op, "width", 14);
  TFE_OpSetAttrString(op, "fill", BYTES("0"));
  execute("bool, int and string", op);
  op = op_of("Const", NONE);
  TFE_OpSetAttrType(op, "dtype", TF_INT32);
  TFE_OpSetAttrTensor(op, "value", INTS(4, 5), status);
  execute("tensor", op);
}

static void state(TFE_TensorHandle* x) {
  TFE_TensorHandle* v[2];
  for (int i = 0; i < 2; i++) {
    TFE_Op* op = op_of("VarHandleOp", NONE);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TFE_OpSetAttrShape(op, "shape", DIMS(2), status);
    TFE_OpSetAttrString(op, "shared_name", BYTES("cd2c89b7-88b7-44c8-ad83-06c2a9158347"));  // a new one each time
    v[i] = execute("variable", op);
  }
  execute("assign", OP("AssignVariableOp", v[0], x));
  execute("assign", OP("AssignVariableOp", v[1], x));
  TFE_ContextClearCaches(context);
  execute("add", OP("AssignAddVariableOp", v[0], x));
  for (int i = 0; i < 2; i++) {
    TFE_Op* op = OP("ReadVariableOp", v[i]);
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    execute("read", op);
  }
  for (int i = 0; i < 3; i++) {
    if (i == 2) TFE_ContextClearCaches(context);
    TFE_Op* op = OP("RandomUniform", handle(INTS(2)));
    TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
    TFE_OpSetAttrInt(op, "seed", 7);
    execute("seeded", op);
  }
}

static TF_Function* unary(const char* name, const char* type) {
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_FLOAT), y = APPLY(g, type, "y", x);
  TF_Function* f = TF_GraphToFunction(g, name, 0, -1, NULL, 1, &x, 1, &y, NULL, NULL, NULL, status);
  TF_DeleteGraph(g);
  return f;
}

static void functions(TFE_TensorHandle* x, TFE_TensorHandle* zero) {
  TFE_ContextAddFunction(context, unary("f", "Square"), status);
  execute("function", OP("f", x));
  TFE_ContextAddFunction(context, unary("f", "Neg"), status);
  code("namesake");
  TFE_ContextRemoveFunction(context, "f", status);
  printf("removed: %d\n", TFE_ContextHasFunction(context, "f"));
  TFE_ContextRemoveFunction(context, "f", status);
  code("removed twice");
  TF_Buffer* def = TF_NewBuffer();
  TF_FunctionToFunctionDef(unary("f", "Neg"), def, status);
  TFE_ContextAddFunctionDef(context, def->data, def->length, status);
  execute("replaced", OP("f", x));
  TFE_ContextAddFunctionDef(context, BYTES("\xff"), status);
  code("damaged function");

  TFE_ContextAddFunction(context, unary("g", "Square"), status);
  TFE_Op* op = OP("StatelessIf", zero);
  TFE_OpAddInputList(op, &x, 1, status);
  TFE_OpSetAttrTypeList(op, "Tout", LIST(TF_DataType, TF_FLOAT));
  TFE_OpSetAttrFunctionName(op, "then_branch", BYTES("f"));
  TFE_OpSetAttrFunction(op, "else_branch", op_of("g", NONE));
  execute("if", op);
  op = OP("Case", zero);
  TFE_OpAddInputList(op, &x, 1, status);
  TFE_OpSetAttrTypeList(op, "Tout", LIST(TF_DataType, TF_FLOAT));
  TFE_OpSetAttrShapeList(op, "output_shapes", ARRAY(const int64_t*, NULL), LIST(int, -1), status);
  TFE_OpSetAttrFunctionList(op, "branches", LIST(const TFE_Op*, op_of("f", NONE), op_of("g", NONE)));
  execute("case", op);
}

int main(void) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_ContextOptionsSetConfig(options, BYTES("\xff"), status);
  code("damaged config");
  TFE_ContextOptionsSetConfig(options, BYTES("\x0a\x07\x0a\x03" "CPU\x10\x02"), status);
  TFE_ContextOptionsSetAsync(options, 0);
  TFE_ContextOptionsSetDevicePlacementPolicy(options, TFE_DEVICE_PLACEMENT_WARN);
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  TFE_TensorHandle *x = handle(FLOATS(1, 2)), *zero = handle(INT(0));
  handles();
  execute("add", OP("Add", x, x));
  execute("two outputs", OP("Unique", handle(INTS(5, 5, 6))));
  inference(x, zero);
  mistakes(x, zero);
  devices(x);
  attributes(x);
  state(x);
  functions(x, zero);
  TFE_DeleteContext(context);
}
