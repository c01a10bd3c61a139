// TF_NewWhile.
#include "transcript.h"

static void mistakes(TF_Graph* g, TF_Output x) {
  const char* labels[] = {"no name", "no condition", "no body output", "condition not bool", "condition out of range",
                          "output of another graph", "output out of range", "aborted"};
  for (int i = 0; i < 8; i++) {
    TF_WhileParams p = TF_NewWhile(g, OUTPUTS(x, x), status);
    count_up(&p, labels[i][0] == 'n' ? "unset" : "wrong");
    switch (i) {
      case 0: p.name = NULL; break;
      case 1: p.cond_output.oper = NULL; break;
      case 2: p.body_outputs[1].oper = NULL; break;
      case 3: p.cond_output = p.cond_inputs[0]; break;
      case 4: p.cond_output.index = 9; break;
      case 5: p.body_outputs[0] = x; break;
      case 6: p.body_outputs[0].index = 9; break;
    }
    if (i < 7) TF_FinishWhile(&p, status, (TF_Output[2]){{0}});
    else TF_AbortWhile(&p);
    code(labels[i]);
  }
  TF_WhileParams p = TF_NewWhile(g, NONE, status);
  code("no inputs");
  printf("no inputs: %d %d\n", p.ninputs, p.cond_graph == NULL);
}

int main(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_INT32), results[2];
  TF_WhileParams p = TF_NewWhile(g, OUTPUTS(constant(g, "zero", INT(0)), x), status);
  printf("unset: %d %d %d\n", p.cond_output.index, p.body_outputs[1].index, p.name == NULL);
  show_output("cond input", p.cond_inputs[1]);
  show_output("body input", p.body_inputs[1]);
  count_up(&p, "loop");
  TF_FinishWhile(&p, status, results);
  code("finish");
  show_output("result", results[1]);
  show_shape("result", g, results[0]);
  const char* names[] = {"Enter", "Enter_1", "Merge", "Merge_1", "cond/less", "LoopCond", "Switch", "Switch_1",
                         "body/one", "body/add", "NextIteration", "NextIteration_1", "Exit", "Exit_1", NULL};
  for (const char** part = names; *part; part++) {
    char name[40];
    snprintf(name, sizeof name, "loop/%s", *part);
    SHOW_NODE(name, TF_GraphOperationByName(g, name));
  }
  evaluate("five times", g, x, INT(5), results[0]);
  evaluate("never", g, x, INT(-5), results[0]);

  TF_WhileParams again = TF_NewWhile(g, OUTPUTS(x, x), status);
  count_up(&again, "loop");
  TF_FinishWhile(&again, status, results);
  show_output("same name", results[0]);
  mistakes(g, x);
  TF_DeleteGraph(g);
}
