// Adding and inspecting operations, and static shapes.
#include "transcript.h"

static TF_Graph* g;

static void attempt(const char* label, TF_OperationDescription* desc) {
  TF_Operation* op = TF_FinishOperation(desc, status);
  printf("%s: code %d, added %d\n", label, take_code(), op != NULL);
}

static void mistakes(TF_Output x, TF_Output three) {
  attempt("unknown op", begin(g, "Nonesuch", "bad", NONE));
  attempt("name taken", begin(g, "Neg", "x", OUTPUTS(x)));
  attempt("too few inputs", begin(g, "Add", "bad", OUTPUTS(x)));
  attempt("too many inputs", begin(g, "Neg", "bad", OUTPUTS(x, x)));
  attempt("mixed types", begin(g, "Add", "bad", OUTPUTS(x, three)));
  attempt("type not allowed", begin(g, "Sqrt", "bad", OUTPUTS(three)));
  attempt("missing attribute", begin(g, "Placeholder", "bad", NONE));
  attempt("wrong rank", begin(g, "MatMul", "bad", OUTPUTS(three, three)));
  attempt("one tensor for a list", begin(g, "AddN", "bad", OUTPUTS(x)));
  attempt("no such output", begin(g, "Neg", "bad", OUTPUTS(AT(x, 1))));
  attempt("removed op", begin(g, "BatchCholesky", "bad", OUTPUTS(x)));
  TF_OperationDescription* desc = begin(g, "Neg", "bad", NONE);
  TF_AddInputList(desc, OUTPUTS(x));
  attempt("a list for one tensor", desc);
  desc = begin(g, "Placeholder", "bad", NONE);
  TF_SetAttrType(desc, "dtype", TF_FLOAT);
  TF_SetAttrType(desc, "dtype", TF_INT32);
  attempt("two values", desc);
  desc = begin(g, "Placeholder", "bad", NONE);
  TF_SetAttrInt(desc, "dtype", 1);
  attempt("wrong kind", desc);
  desc = begin(g, "Neg", "bad", OUTPUTS(x));
  TF_SetAttrType(desc, "T", TF_DOUBLE);
  attempt("type against input", desc);
}

static void inspect(TF_Operation* op) {
  printf("%s (%s) on '%s':", TF_OperationName(op), TF_OperationOpType(op), TF_OperationDevice(op));
  TF_Output inputs[4];
  TF_OperationAllInputs(op, inputs, TF_OperationNumInputs(op));
  for (int i = 0; i < TF_OperationNumInputs(op); i++) {
    TF_Output from = TF_OperationInput((TF_Input){op, i});
    printf(" in %s:%d/%d/%d", TF_OperationName(from.oper), from.index, TF_OperationInputType((TF_Input){op, i}),
           from.oper == inputs[i].oper);
  }
  for (int i = 0; i < TF_OperationNumOutputs(op); i++) {
    TF_Input consumers[8];
    TF_Output output = {op, i};
    int n = TF_OperationOutputConsumers(output, consumers, 8);
    printf(" out %d/%d", TF_OperationOutputType(output), TF_OperationOutputNumConsumers(output));
    for (int j = 0; j < n; j++) printf(">%s:%d", TF_OperationName(consumers[j].oper), consumers[j].index);
  }
  TF_Operation* ops[4];
  int n = TF_OperationGetControlInputs(op, ops, 4);
  for (int i = 0; i < n; i++) printf(" after %s", TF_OperationName(ops[i]));
  n = TF_OperationGetControlOutputs(op, ops, 4);
  for (int i = 0; i < n; i++) printf(" before %s", TF_OperationName(ops[i]));
  printf(" controls %d %d\n", TF_OperationNumControlInputs(op), TF_OperationNumControlOutputs(op));
}

static void show_constant(const char* label, TF_Output o) {
  TF_Tensor* value = NULL;
  unsigned char known = TF_TryEvaluateConstant(g, o, &value, status);
  printf("%s: known %d, code %d\n", label, known, TF_GetCode(status));
  show_tensor(label, value);
}

static void shapes(TF_Output x, TF_Output three) {
  int64_t dims[4];
  show_shape("unknown", g, x);
  TF_GraphGetTensorShape(g, x, dims, 2, status);
  code("dims of unknown rank");
  TF_GraphSetTensorShape(g, x, DIMS(2, -1), status);
  show_constant("partial shape", APPLY(g, "Shape", "partial", x));
  TF_GraphSetTensorShape(g, x, DIMS(-1, 3), status);
  TF_GraphSetTensorShape(g, x, NULL, -1, status);
  show_shape("merged", g, x);
  TF_GraphSetTensorShape(g, x, DIMS(2, 4), status);
  code("other size");
  TF_GraphSetTensorShape(g, x, DIMS(2), status);
  code("other rank");
  TF_GraphGetTensorShape(g, x, dims, 4, status);
  code("wrong num_dims");
  show_shape("downstream", g, APPLY(g, "Sum", "sum", x, constant(g, "axis", INT(0))));
  show_shape("scalar", g, three);
  show_constant("const", three);
  show_constant("folded", APPLY(g, "Mul", "folded", three, APPLY(g, "Shape", "shape", x)));
  show_constant("placeholder", x);
  show_constant("strings", APPLY(g, "Identity", "same", constant(g, "text", STRINGS("a", "b"))));
  TF_Output many = APPLY(g, "Fill", "many", constant(g, "count", INTS(5000)), three);
  show_constant("large", APPLY(g, "Sum", "total", many, constant(g, "first", INT(0))));
  show_constant("float ops", APPLY(g, "Relu", "relu", APPLY(g, "Sin", "sin", constant(g, "angles", FLOATS(-1, 1)))));
  show_constant("random", APPLY(g, "RandomShuffle", "shuffled", constant(g, "deck", INTS(1, 2))));
  TF_Graph* other = TF_NewGraph();
  printf("other graph: %d\n", TF_GraphGetTensorNumDims(other, x, status));
  code("other graph");
  TF_DeleteGraph(other);
}

int main(void) {
  g = TF_NewGraph();
  SHOW_GRAPH("empty", g);
  TF_Output x = placeholder(g, "x", TF_FLOAT), three = constant(g, "three", INT(3));
  TF_OperationDescription* desc = TF_NewOperationLocked(g, "AddN", "twice");
  TF_AddInputList(desc, OUTPUTS(x, x));
  TF_AddControlInput(desc, three.oper);
  TF_AddControlInput(desc, three.oper);
  TF_SetDevice(desc, "/cpu:0");
  TF_ColocateWith(desc, x.oper);
  TF_ColocateWith(desc, three.oper);
  TF_Output twice = {TF_FinishOperationLocked(desc, status), 0};
  desc = begin(g, "Unpack", "parts", OUTPUTS(twice));
  TF_SetAttrInt(desc, "num", 2);
  TF_ColocateWith(desc, three.oper);
  TF_SetAttrStringList(desc, "_class", ARRAY(const void*, "loc:@x"), LIST(size_t, 6));
  TF_Output parts = finish(desc);
  APPLY(g, "Neg", "second", AT(parts, 1));
  constant(g, "vector", FLOATS(1, 2));
  constant(g, "word", STRINGS("one"));
  constant(g, "words", STRINGS("one", "two"));
  constant(g, "nothing", tensor_of(TF_FLOAT, DIMS(0), NONE));
  mistakes(x, three);
  SHOW_GRAPH("graph", g);
  size_t position = 0;
  for (TF_Operation* op; (op = TF_GraphNextOperation(g, &position));) inspect(op);
  printf("by name: %d %d\n", TF_GraphOperationByName(g, "x") == x.oper, TF_GraphOperationByName(g, "bad") == NULL);
  printf("lengths: %d", TF_OperationInputListLength(twice.oper, "inputs", status));
  printf(" %d", TF_OperationOutputListLength(parts.oper, "output", status));
  printf(" %d\n", TF_OperationOutputListLength(parts.oper, "nonesuch", status));
  code("unknown argument");
  printf("consumers past the room: %d\n", TF_OperationOutputConsumers(x, (TF_Input[1]){{0}}, 1));
  SHOW("versions", "VersionDef", TF_GraphVersions(g, out, status));
  SHOW("op def", "OpDef", TF_GraphGetOpDef(g, "NoOp", out, status));
  SHOW("unknown op def", "OpDef", TF_GraphGetOpDef(g, "Nonesuch", out, status));
  TF_GraphToGraphDef(g, &(TF_Buffer){"full", 4, NULL}, status);
  code("buffer not empty");
  shapes(x, three);
  TF_DeleteGraph(g);
  TF_DeleteGraph(NULL);
}
