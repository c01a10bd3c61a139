// The lists of ops and kernels, ApiDefs, libraries and listeners.
#include "transcript.h"

static void put(const char* label, TF_ApiDefMap* map, const char* text) {
  TF_ApiDefMapPut(map, text, strlen(text), status);
  code(label);
}

static void api_defs(void) {
  TF_Buffer* ops = TF_GetAllOpList();
  TF_ApiDefMap* map = TF_NewApiDefMap(ops, status);
  TF_DeleteBuffer(ops);
  put("override", map,
      "op {\n graph_op_name: 'Tile'\n visibility: HIDDEN\n endpoint { name: 'repeat' }\n"
      " in_arg { name: 'input' rename_to: 'x' description: 'Not `multiples`.' }\n"
      " attr { name: 'Tmultiples' default_value { type: DT_INT64 } }\n arg_order: ['multiples', 'input']\n"
      " summary: 'Repeats `input`.'\n description: <<END\nTwo \"lines\"\n  of text.\nEND\n description_suffix: 'More.'\n}\n"
      "op { graph_op_name: 'Nonesuch' }\n");
  put("not text", map, "op {");
  put("unknown argument", map, "op { graph_op_name: 'Neg' in_arg { name: 'nonesuch' } }");
  put("not an order", map, "op { graph_op_name: 'Neg' arg_order: 'y' }");
  show_proto("Tile", "apidef.ApiDef", TF_ApiDefMapGet(map, BYTES("Tile"), status));
  show_proto("Rank", "apidef.ApiDef", TF_ApiDefMapGet(map, BYTES("Rank"), status));
  printf("unknown: %d\n", TF_ApiDefMapGet(map, BYTES("Nonesuch"), status) == NULL);
  put("after a get", map, "");
  TF_DeleteApiDefMap(map);
  TF_NewApiDefMap(&(TF_Buffer){BYTES("\xff"), NULL}, status);
  code("damaged op list");
}

static void has_contents(const char* label, TF_Buffer* buffer) {
  printf("%s: code %d, any %d\n", label, TF_GetCode(status), buffer->length > 0);
  TF_DeleteBuffer(buffer);
}

static void listen(const char* text) { printf("heard: [%s]\n", text); }

static void print_to_listener(void) {
  TF_RegisterLogListener(listen);
  TF_Graph* g = TF_NewGraph();
  TF_Tensor* text = STRINGS("hello");
  TF_SetShape(text, NONE);
  const TF_Operation* print = APPLY(g, "PrintV2", "print", constant(g, "text", text)).oper;
  TF_Session* s = open_session(g);
  TF_SessionRun(s, NULL, NULL, NONE, NULL, NONE, &print, 1, NULL, status);
  code("print");
  TF_DeleteSession(s, status);
  TF_DeleteGraph(g);
}

int main(void) {
  api_defs();
  has_contents("all kernels", TF_GetAllRegisteredKernels(status));
  has_contents("kernels of MatMul", TF_GetRegisteredKernelsForOp("MatMul", status));
  has_contents("kernels of an unknown op", TF_GetRegisteredKernelsForOp("Nonesuch", status));
  printf("no such library: %d\n", TF_LoadLibrary("./nonesuch.so", status) == NULL);
  code("no such library");
  TF_DeleteLibraryHandle(NULL);
  TF_RegisterFilesystemPlugin("./nonesuch.so", status);
  code("no such file system");
  print_to_listener();
}
