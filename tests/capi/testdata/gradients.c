// TF_AddGradients.
#include "transcript.h"

static void show_scope(const char* label, TF_Output o) {
  if (code(label)) printf("  in %.*s\n", (int)strcspn(TF_OperationName(o.oper), "/"), TF_OperationName(o.oper));
}

int main(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_FLOAT), w = constant(g, "w", FLOATS(2, 3)), apart = placeholder(g, "apart", TF_FLOAT);
  TF_Output y = APPLY(g, "Square", "y", APPLY(g, "Mul", "product", x, w)), d[2];
  TF_AddGradients(g, OUTPUTS(y), OUTPUTS(x, w), NULL, status, d);
  show_scope("default", d[0]);
  evaluate("dx", g, x, FLOATS(1, -2), d[0]);
  evaluate("dw", g, x, FLOATS(1, -2), d[1]);
  TF_AddGradients(g, OUTPUTS(y), OUTPUTS(x), ARRAY(TF_Output, constant(g, "seed", FLOATS(10, 0))), status, d);
  show_scope("seeded", d[0]);
  evaluate("seeded", g, x, FLOATS(1, -2), d[0]);
  TF_AddGradientsWithPrefix(g, "mine", OUTPUTS(y), OUTPUTS(x), NULL, status, d);
  show_scope("prefix", d[0]);
  TF_AddGradientsWithPrefix(g, "mine", OUTPUTS(y), OUTPUTS(x), NULL, status, d);
  code("prefix taken");
  TF_AddGradientsWithPrefix(g, "y", OUTPUTS(y), OUTPUTS(x), NULL, status, d);
  code("prefix is an operation");
  TF_AddGradients(g, OUTPUTS(y), OUTPUTS(apart), NULL, status, d);
  code("unreachable");
  TF_AddGradients(g, OUTPUTS(APPLY(g, "NthElement", "nth", x, constant(g, "n", INT(0))), y), OUTPUTS(apart), NULL, status, d);
  code("unreachable from two");
  TF_DeleteGraph(g);
}
