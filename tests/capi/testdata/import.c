// Importing GraphDefs, with every option.
#include "transcript.h"

static TF_Graph* g;
static TF_Buffer* def;
static TF_ImportGraphDefOptions* options;

static void reset(const char* prefix) {
  TF_DeleteImportGraphDefOptions(options);
  options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
}

static void import(const char* label) {
  TF_ImportGraphDefResults* results = TF_GraphImportGraphDefWithResults(g, def, options, status);
  if (!code(label)) return;
  int n, *indexes;
  TF_Output* outputs;
  TF_Operation** ops;
  const char** names;
  TF_ImportGraphDefResultsReturnOutputs(results, &n, &outputs);
  for (int i = 0; i < n; i++) show_output("  output", outputs[i]);
  TF_ImportGraphDefResultsReturnOperations(results, &n, &ops);
  for (int i = 0; i < n; i++) printf("  operation: %s\n", TF_OperationName(ops[i]));
  TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &n, &names, &indexes);
  for (int i = 0; i < n; i++) printf("  missing: %s:%d\n", names[i], indexes[i]);
  TF_DeleteImportGraphDefResults(results);
}

static void mistakes(TF_Output ten) {
  reset("bad");
  TF_ImportGraphDefOptionsAddReturnOutput(options, "nonesuch", 0);
  import("unknown output");
  reset("bad");
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 1);
  import("output out of range");
  reset("bad");
  TF_ImportGraphDefOptionsAddReturnOperation(options, "nonesuch");
  import("unknown operation");
  reset("bad");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, constant(g, "real", FLOAT(1)));
  import("mapping to another type");
  reset("bad");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", -1, ten);
  import("mapping a control input to a tensor");
  reset("not a name");
  import("invalid prefix");
  reset("bad");
  TF_GraphImportGraphDef(g, &(TF_Buffer){def->data, def->length / 2, NULL}, options, status);
  code("truncated");
  TF_GraphImportGraphDef(g, &(TF_Buffer){BYTES("\x0a\x06\x0a\x01n\x12\x01Z"), NULL}, options, status);
  code("unknown op");
  TF_GraphImportGraphDefWithReturnOutputs(g, def, options, (TF_Output[1]){{0}}, 1, status);
  code("wrong number of outputs");
}

int main(void) {
  g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_INT32), three = constant(g, "three", INT(3));
  TF_OperationDescription* desc = begin(g, "Neg", "y", OUTPUTS(x));
  TF_AddControlInput(desc, three.oper);
  TF_ColocateWith(desc, x.oper);
  finish(desc);
  def = serialized(g);
  TF_Output ten = constant(g, "ten", INT(10));

  reset("");
  import("names taken");
  TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "y");
  import("unique names");

  reset("a");
  TF_ImportGraphDefOptionsSetDefaultDevice(options, "/cpu:0");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, ten);
  TF_ImportGraphDefOptionsAddInputMapping(options, "typo", 2, ten);
  TF_ImportGraphDefOptionsRemapControlDependency(options, "three", ten.oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "x", 0);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_ImportGraphDefOptionsAddReturnOperation(options, "x");
  printf("returns: %d %d\n", TF_ImportGraphDefOptionsNumReturnOutputs(options),
         TF_ImportGraphDefOptionsNumReturnOperations(options));
  import("mapped");

  reset("a");
  TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
  TF_ImportGraphDefOptionsAddControlDependency(options, ten.oper);
  TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
  TF_Output y;
  TF_GraphImportGraphDefWithReturnOutputs(g, def, options, &y, 1, status);
  show_output("unique prefix", y);
  SHOW_GRAPH("graph", g);
  evaluate("mapped", g, x, NULL, (TF_Output){TF_GraphOperationByName(g, "a/y"), 0});
  mistakes(ten);
  reset("");
  TF_GraphImportGraphDef(g, &(TF_Buffer){NULL, 0, NULL}, options, status);
  code("empty");
  TF_DeleteGraph(g);
}
