// What TensorFlow refuses, or crashes on.
#include "tensorflow/c/c_api_experimental.h"
#include "transcript.h"

static void nested(TF_Graph* g, TF_Output x) {
  TF_Output inner_results[2], results[2];
  TF_WhileParams outer = TF_NewWhile(g, OUTPUTS(constant(g, "start", INT(1)), x), status);
  count_up(&outer, "outer");
  TF_Output i = outer.body_inputs[0];
  TF_WhileParams inner = TF_NewWhile(outer.body_graph, OUTPUTS(i, APPLY(outer.body_graph, "Add", "twice", i, i)), status);
  count_up(&inner, "inner");
  TF_FinishWhile(&inner, status, inner_results);
  outer.body_outputs[0] = inner_results[0];
  TF_FinishWhile(&outer, status, results);
  code("nested");
  evaluate("next power of two", g, x, INT(20), results[0]);
}

static void live_session(TF_Graph* g, TF_Output x) {
  TF_Output y = APPLY(g, "Neg", "y", x), v = variable(g, "v"), fed = placeholder(g, "fed", TF_RESOURCE);
  const TF_Operation* assign = APPLY(g, "AssignVariableOp", "assign", v, constant(g, "pair", FLOATS(1, 2))).oper;
  TF_Output read = read_variable(g, "read", fed);
  TF_Session* s = open_session(g);
  TF_Tensor* handle;
  TF_SessionRun(s, NULL, NULL, NONE, &v, &handle, 1, &assign, 1, NULL, status);
  show_run("fed and fetched", s, x, INT(3), x);
  show_run("before an edit", s, x, INT(3), y);
  TF_UpdateEdge(g, constant(g, "nine", INT(9)), (TF_Input){y.oper, 0}, status);
  show_run("after an edit", s, x, INT(3), y);
  show_run("a fetched handle, fed", s, fed, handle, read);
  char proto[] = "\x12\x09localhost\x1a\x01v";
  show_run("a serialized handle", s, fed, TF_NewTensor(TF_RESOURCE, NONE, proto, sizeof proto - 1, NULL, NULL), read);
  show_run("a damaged handle", s, fed, TF_NewTensor(TF_RESOURCE, NONE, proto, 5, NULL, NULL), read);
  TF_Tensor* overstated = INTS(1, 2);
  TF_SetShape(overstated, DIMS(1000));
  show_run("a shape past the memory", s, x, overstated, x);
  show_run("no type", s, x, TF_AllocateTensor(77, NONE, 8), x);
  show_run("NULL operation", s, x, NULL, (TF_Output){NULL, 0});
  show_run("NULL session", NULL, x, NULL, y);
  TF_SessionRun(s, NULL, &x, NULL, -1, &y, &handle, 1, NONE, NULL, status);
  code("negative count");
  TF_DeleteSession(s, status);
}

// A function of n integers that returns whether the first is under 3, or else all with 1 added.
static void add_loop_function(TF_Graph* to, const char* name, int n, bool is_test) {
  TF_Graph* g = TF_NewGraph();
  TF_Output in[2], out[2], k = constant(g, "k", INT(is_test ? 3 : 1));
  for (int i = 0; i < n; i++) {
    in[i] = placeholder(g, i ? "b" : "a", TF_INT32);
    out[i] = APPLY(g, is_test ? "Less" : "Add", i ? "d" : "c", in[i], k);
  }
  TF_Function* f = TF_GraphToFunction(g, name, 0, -1, NULL, n, in, is_test ? 1 : n, out, NULL, NULL, NULL, status);
  TF_GraphCopyFunction(to, f, NULL, status);
  TF_DeleteFunction(f);
  TF_DeleteGraph(g);
}

static void grow_loop(TF_Graph* g, TF_Output x) {
  add_loop_function(g, "c1", 1, true), add_loop_function(g, "b1", 1, false);
  add_loop_function(g, "c2", 2, true), add_loop_function(g, "b2", 2, false);
  TF_OperationDescription* desc = TF_NewOperation(g, "While", "growing");
  TF_AddInputList(desc, OUTPUTS(x));
  TF_SetAttrFuncName(desc, "cond", BYTES("c1"));
  TF_SetAttrFuncName(desc, "body", BYTES("b1"));
  TF_Output loop = finish(desc);
  TF_AddWhileInputHack(g, constant(g, "hundred", INT(100)), loop.oper, status);
  code("another variable");
  TF_SetAttr(g, loop.oper, "cond", &(TF_Buffer){BYTES("\x52\x04\x0a\x02" "c2"), NULL}, status);
  TF_SetAttr(g, loop.oper, "body", &(TF_Buffer){BYTES("\x52\x04\x0a\x02" "b2"), NULL}, status);
  TF_GraphRemoveFunction(g, "b1", status);
  evaluate("another variable", g, x, INT(0), AT(loop, 1));
}

// through_loop differentiates doubling a number until it reaches 100.
static void through_loop(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_INT32), y, dx;
  TF_WhileParams p = TF_NewWhile(g, OUTPUTS(x), status);
  p.name = "loop";
  p.cond_output = APPLY(p.cond_graph, "Less", "less", p.cond_inputs[0], constant(p.cond_graph, "limit", INT(100)));
  p.body_outputs[0] = APPLY(p.body_graph, "Add", "twice", p.body_inputs[0], p.body_inputs[0]);
  TF_FinishWhile(&p, status, &y);
  TF_AddGradients(g, OUTPUTS(y), OUTPUTS(x), NULL, status, &dx);
  code("loop");
  evaluate("loop", g, x, INT(3), y);
  evaluate("loop's gradient", g, x, INT(3), dx);
  evaluate("no iterations", g, x, INT(300), dx);
  TF_DeleteGraph(g);
}

int main(void) {
  through_loop();
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_INT32);
  nested(g, x);
  live_session(g, x);
  grow_loop(g, x);
  show_tensor("negative size", TF_AllocateTensor(TF_FLOAT, DIMS(-1), 4));
  show_tensor("overflow", TF_AllocateTensor(TF_FLOAT, DIMS(1L << 40, 1L << 40), 4));
  show_tensor("no memory", TF_AllocateTensor(TF_UINT8, DIMS(1), SIZE_MAX));
  TF_FinishOperation(begin(g, "Neg", "bad", OUTPUTS((TF_Output){NULL, 0})), status);
  code("NULL input");
  show_shape("no such output", g, AT(x, 5));
  TF_LoadPluggableDeviceLibrary("testdata/differences.c", status);
  code("device plug-in");
  TF_SetStatus(status, TF_ABORTED, "old");
  TF_GraphGetTensorNumDims(g, x, status);
  code("an old error");
  TF_DeleteGraph(g);
}
