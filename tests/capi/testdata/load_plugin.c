// Loads each library that is named, and runs the op Scale if there is one.
#include "transcript.h"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    TF_Library* library = TF_LoadLibrary(argv[i], status);
    if (!code("load")) continue;
    TF_Buffer ops = TF_GetOpList(library);
    printf("lists Scale: %d\n", ops.length > 12 && memcmp((char*)memchr(ops.data, 'S', 12), "Scale", 5) == 0);
    TF_DeleteLibraryHandle(library);
  }
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_FLOAT);
  TF_GraphSetTensorShape(g, x, DIMS(-1), status);
  TF_Output y = APPLY(g, "Scale", "y", x);
  show_shape("static", g, y);
  evaluate("scaled", g, x, FLOATS(1, -3), y);
  TF_DeleteGraph(g);
}
