// Making, copying and calling functions.
#include "transcript.h"

#define SHOW_FUNCTION(label, f) SHOW(label, "FunctionDef", TF_FunctionToFunctionDef(f, out, status))
#define COUNTED(...) COUNT(TF_Output, __VA_ARGS__), ARRAY(TF_Output, __VA_ARGS__)

static void attempt(const char* label, TF_Function* f) {
  if (f) SHOW_FUNCTION(label, f);
  else code(label);
  TF_DeleteFunction(f);
}

static void variations(TF_Graph* g, TF_Output a, TF_Output b, TF_Output sum, TF_Output square) {
  const TF_Operation *only_square[] = {square.oper}, *only_sum[] = {sum.oper};
#define MAKE(...) TF_GraphToFunction(g, "f", 0, __VA_ARGS__, NULL, NULL, status)
  attempt("chosen body", MAKE(1, only_square, COUNTED(sum), COUNTED(square, square), NULL));
  attempt("no body", MAKE(0, NULL, COUNTED(a, b), COUNTED(b, a), NULL));
  attempt("input twice", MAKE(-1, NULL, COUNTED(a, a), COUNTED(sum), NULL));
  attempt("missing input", MAKE(1, only_sum, COUNTED(a), COUNTED(sum), NULL));
  attempt("output outside", MAKE(1, only_sum, COUNTED(a, b), COUNTED(square), NULL));
  attempt("input out of range", MAKE(-1, NULL, COUNTED(a, AT(b, 2)), COUNTED(sum), NULL));
  attempt("output out of range", MAKE(-1, NULL, COUNTED(a, b), COUNTED(AT(sum, 3)), NULL));
  attempt("NULL output", MAKE(-1, NULL, COUNTED(a, b), COUNTED((TF_Output){NULL, 0}), NULL));
  attempt("one name twice", MAKE(-1, NULL, COUNTED(a, b), COUNTED(sum, square), ARRAY(const char*, "r", "r")));
  attempt("invalid name", MAKE(-1, NULL, COUNTED(a, b), COUNTED(sum), ARRAY(const char*, "R!")));
  attempt("control output", TF_GraphToFunctionWithControlOutputs(g, "f", 0, -1, NULL, COUNTED(a, b), COUNTED(sum), NULL, 1,
                                                                 only_square, ARRAY(const char*, "done"), NULL, NULL, status));
  attempt("damaged", TF_FunctionImportFunctionDef(BYTES("\xff"), status));
}

static void call(TF_Function* f, TF_Function* gradient, TF_Function* namesake) {
  TF_Graph* g = TF_NewGraph();
  TF_GraphCopyFunction(g, NULL, NULL, status);
  code("copy NULL");
  TF_GraphCopyFunction(g, f, gradient, status);
  TF_GraphCopyFunction(g, f, gradient, status);
  code("copy twice");
  TF_GraphCopyFunction(g, namesake, NULL, status);
  code("copy a namesake");
  TF_GraphCopyFunction(g, f, f, status);
  code("a second gradient");
  TF_Function* copies[3];
  int n = TF_GraphGetFunctions(g, copies, 3, status);
  printf("functions: %d %d, letters %zu\n", TF_GraphNumFunctions(g), n,
         strlen(TF_FunctionName(copies[0])) + strlen(TF_FunctionName(copies[1])));
  for (int i = 0; i < n; i++) TF_DeleteFunction(copies[i]);
  SHOW("signature", "OpDef", TF_GraphGetOpDef(g, "square_sum", out, status));

  TF_Output x = placeholder(g, "x", TF_INT32), y = APPLY(g, "square_sum", "by_name", x, x);
  evaluate("by name", g, x, INTS(1, 2), y);
  TF_OperationDescription* desc = TF_NewOperation(g, "PartitionedCall", "by_attribute");
  TF_AddInputList(desc, OUTPUTS(x, y));
  TF_SetAttrTypeList(desc, "Tout", LIST(TF_DataType, TF_INT32));
  TF_SetAttrFuncName(desc, "f", BYTES("square_sum"));
  evaluate("by attribute", g, x, INT(1), finish(desc));
  TF_DeleteGraph(g);
}

int main(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output a = placeholder(g, "a", TF_INT32), b = placeholder(g, "B", TF_INT32);
  TF_Output sum = APPLY(g, "Add", "sum", a, b), square = APPLY(g, "Mul", "square", sum, sum);
  TF_Function* f = TF_GraphToFunction(g, "square_sum", 0, -1, NULL, COUNTED(a, b), COUNTED(square),
                                      ARRAY(const char*, "result"), NULL, "Squares a sum.", status);
  TF_FunctionSetAttrValueProto(f, "_noinline", BYTES("\x28\x01"), status);
  SHOW("attribute", "AttrValue", TF_FunctionGetAttrValueProto(f, "_noinline", out, status));
  SHOW("absent attribute", "AttrValue", TF_FunctionGetAttrValueProto(f, "nonesuch", out, status));
  TF_FunctionSetAttrValueProto(f, "bad", BYTES("\xff"), status);
  code("damaged attribute");
  TF_Buffer* def = TF_NewBuffer();
  TF_FunctionToFunctionDef(f, def, status);
  attempt("imported", TF_FunctionImportFunctionDef(def->data, def->length, status));
  TF_DeleteBuffer(def);
  variations(g, a, b, sum, square);

  TF_Function* hashed = TF_GraphToFunction(g, "h", 1, -1, NULL, COUNTED(a, b), COUNTED(sum), NULL, NULL, NULL, status);
  printf("hashed: %.2s %d\n", TF_FunctionName(hashed), strlen(TF_FunctionName(hashed)) > 8);
  call(f, TF_GraphToFunction(g, "gradient", 0, -1, NULL, COUNTED(a, b), COUNTED(sum), NULL, NULL, NULL, status),
       TF_GraphToFunction(g, "square_sum", 0, -1, NULL, COUNTED(a, b), COUNTED(sum), NULL, NULL, NULL, status));
  TF_DeleteGraph(g);
}
