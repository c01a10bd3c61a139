// Editing operations, and the contents of handles.
#include "transcript.h"

static void show_handle(const char* label, TF_Graph* g, TF_Output o) {
  TF_Buffer* data = TF_GetHandleShapeAndType(g, o);
  if (data) show_proto(label, "tf.CppShapeInferenceResult.HandleData", data);
  else printf("%s: unknown\n", label);
}

static void handles(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output fed = placeholder(g, "fed", TF_RESOURCE);
  show_handle("variable", g, APPLY(g, "Identity", "same", variable(g, "v")));
  show_handle("placeholder", g, fed);
  TF_SetHandleShapeAndType(g, fed, BYTES("\xff"), status);
  code("damaged handle data");
  TF_SetHandleShapeAndType(g, fed, BYTES("\x08\x01\x12\x08\x0a\x04\x12\x02\x08\x07\x10\x01"), status);
  show_handle("declared", g, fed);
  show_shape("read", g, read_variable(g, "read", fed));
  TF_DeleteGraph(g);
}

int main(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output one = constant(g, "one", INT(1)), two = constant(g, "two", INT(2)), pair = constant(g, "pair", INTS(1, 2));
  TF_Output add = APPLY(g, "Add", "add", one, two), neg = APPLY(g, "Neg", "neg", add);
  TF_UpdateEdge(g, one, (TF_Input){neg.oper, 0}, status);
  code("update");
  printf("consumers: %d %d\n", TF_OperationOutputNumConsumers(one), TF_OperationOutputNumConsumers(add));
  TF_UpdateEdge(g, pair, (TF_Input){neg.oper, 0}, status);
  code("other shape");
  TF_UpdateEdge(g, AT(two, 1), (TF_Input){neg.oper, 0}, status);
  code("no such output");
  TF_UpdateEdge(g, two, (TF_Input){neg.oper, 1}, status);
  code("no such input");

  TF_AddOperationControlInput(g, neg.oper, two.oper);
  TF_AddOperationControlInput(g, add.oper, pair.oper);
  TF_RemoveAllControlInputs(g, add.oper);
  TF_SetRequestedDevice(g, add.oper, "/device:CPU:0");
  TF_SetAttr(g, add.oper, "_kept", &(TF_Buffer){BYTES("\x18\x2a"), NULL}, status);
  TF_SetAttr(g, add.oper, "_cleared", &(TF_Buffer){BYTES("\x18\x2a"), NULL}, status);
  TF_ClearAttr(g, add.oper, "_cleared", status);
  TF_ClearAttr(g, add.oper, "_absent", status);
  code("clear an absent attribute");
  TF_SetAttr(g, add.oper, "_bad", &(TF_Buffer){BYTES("\xff"), NULL}, status);
  code("damaged attribute");
  TF_SetFullType(g, neg.oper, &(TF_Buffer){BYTES("\x08\x03\x12\x03\x08\xe8\x07"), NULL});
  TF_SetRequireShapeInferenceFns(g, false);
  SHOW_GRAPH("graph", g);
  evaluate("neg", g, one, NULL, neg);
  TF_DeleteGraph(g);
  handles();
}
