// Setting and getting every kind of attribute. Those whose names begin with an underscore suit any op.
#include "transcript.h"

static TF_Operation* build(TF_Graph* g) {
  TF_OperationDescription* d = begin(g, "Squeeze", "op", OUTPUTS(placeholder(g, "x", TF_FLOAT)));
  TF_SetAttrString(d, "_s", BYTES("hello"));
  TF_SetAttrStringList(d, "_ss", ARRAY(const void*, "one", "", "three"), LIST(size_t, 3, 0, 5));
  TF_SetAttrInt(d, "_i", -(1L << 40));
  TF_SetAttrIntList(d, "_is", LIST(int64_t, 1, 2, 3));
  TF_SetAttrFloat(d, "_f", 0.25);
  TF_SetAttrFloatList(d, "_fs", LIST(float, 0.5, -1));
  TF_SetAttrBool(d, "_b", 2);
  TF_SetAttrBoolList(d, "_bs", LIST(unsigned char, 0, 7));
  TF_SetAttrType(d, "_t", TF_HALF);
  TF_SetAttrTypeList(d, "_ts", LIST(TF_DataType, TF_BOOL, TF_STRING));
  TF_SetAttrShape(d, "_shape", DIMS(2, -1));
  TF_SetAttrShape(d, "_unknown", NULL, -1);
  TF_SetAttrShapeList(d, "_shapes", ARRAY(const int64_t*, ARRAY(int64_t, 4, 5), NULL, ARRAY(int64_t, 6)), LIST(int, 2, -1, 1));
  TF_SetAttrTensorShapeProto(d, "_proto", BYTES("\x12\x02\x08\x07"), status);
  TF_SetAttrTensorShapeProtoList(d, "_protos", ARRAY(const void*, "\x18\x01", ""), LIST(size_t, 2, 0), status);
  TF_Tensor* tensors[] = {FLOATS(1, 2), STRINGS("a string that is not small")};
  TF_SetAttrTensor(d, "_tensor", tensors[0], status);
  TF_SetAttrTensorList(d, "_tensors", tensors, 2, status);
  TF_DeleteTensor(tensors[0]);
  TF_DeleteTensor(tensors[1]);
  TF_SetAttrFuncName(d, "_func", "fun!", 3);
  TF_SetAttrPlaceholder(d, "_later", "T");
  TF_SetAttrValueProto(d, "_value", BYTES("\x18\x2a"), status);
  MUST();
  TF_SetAttrValueProto(d, "_bad", BYTES("\xff"), status);
  code("damaged value");
  TF_SetAttrTensorShapeProto(d, "_bad", BYTES("\xff"), status);
  code("damaged shape");
  TF_SetAttrValueProto(d, "_class", BYTES("\x18\x2a"), status);
  code("colocation that is no list");
  return finish(d).oper;
}

// Prints the code of every getter.
static void try_getters(TF_Operation* op, const char* name) {
  int64_t room[16];
  void *pointers[4] = {0}, *any = room;
  size_t lengths[4];
  printf("%s:", name);
#define TRY(getter, ...) TF_OperationGetAttr##getter(op, name, __VA_ARGS__, status), printf(" %d", take_code())
  TRY(String, any, 8);
  TRY(StringList, pointers, lengths, 4, any, sizeof room);
  TRY(Int, any);
  TRY(IntList, any, 4);
  TRY(Float, any);
  TRY(FloatList, any, 4);
  TRY(Bool, any);
  TRY(BoolList, any, 4);
  TRY(Type, any);
  TRY(TypeList, any, 4);
  TRY(Shape, any, 4);
  TRY(ShapeList, (int64_t**)pointers, (int*)lengths, 4, any, 16);
  TRY(TensorShapeProto, TF_NewBuffer());
  TRY(TensorShapeProtoList, (TF_Buffer**)pointers, 4);
  TRY(Tensor, (TF_Tensor**)pointers);
  TRY(TensorList, (TF_Tensor**)pointers, 4);
  TRY(ValueProto, TF_NewBuffer());
  TF_AttrMetadata m = TF_OperationGetAttrMetadata(op, name, status);
  if (TF_GetCode(status)) code(" metadata");
  else printf(" metadata %d %ld %d %ld\n", m.is_list, (long)m.list_size, m.type, (long)m.total_size);
}

static void numbers(TF_Operation* op) {
  int64_t i[4] = {0};
  float f[3];
  unsigned char b[3];
  TF_DataType t[3];
  TF_OperationGetAttrInt(op, "_i", i, status);
  TF_OperationGetAttrIntList(op, "_is", i + 1, 2, status);
  TF_OperationGetAttrFloat(op, "_f", f, status);
  TF_OperationGetAttrFloatList(op, "_fs", f + 1, 9, status);
  TF_OperationGetAttrBool(op, "_b", b, status);
  TF_OperationGetAttrBoolList(op, "_bs", b + 1, 2, status);
  TF_OperationGetAttrType(op, "_t", t, status);
  TF_OperationGetAttrTypeList(op, "_ts", t + 1, 2, status);
  for (int n = 0; n < 3; n++) printf("%ld %g %d %d\n", (long)i[n], f[n], b[n], t[n]);
  printf("past the room: %ld\n", (long)i[3]);
}

static void packed(TF_Operation* op) {
  char text[9] = "........";
  TF_OperationGetAttrString(op, "_s", text, 3, status);
  printf("cut string: %s\n", text);
  void* strings[3];
  size_t lengths[3];
  TF_OperationGetAttrStringList(op, "_ss", strings, lengths, 3, text, 7, status);
  code("strings, short storage");
  TF_OperationGetAttrStringList(op, "_ss", strings, lengths, 3, text, 8, status);
  for (int i = 0; i < 3; i++) printf("at %td: '%.*s'\n", (char*)strings[i] - text, (int)lengths[i], (char*)strings[i]);
  int64_t storage[3], *dims[3];
  int ranks[3];
  TF_OperationGetAttrShape(op, "_shape", storage, 2, status);
  printf("shape: %ld %ld\n", (long)storage[0], (long)storage[1]);
  TF_OperationGetAttrShapeList(op, "_shapes", dims, ranks, 3, storage, 2, status);
  code("shapes, short storage");
  TF_OperationGetAttrShapeList(op, "_shapes", dims, ranks, 3, storage, 3, status);
  for (int i = 0; i < 3; i++) printf("at %td: rank %d, %ld\n", dims[i] - storage, ranks[i], (long)storage[i]);
}

int main(void) {
  TF_Graph* g = TF_NewGraph();
  TF_Operation* op = build(g);
  SHOW_NODE("node", op);
  const char* names[] = {"_s", "_ss", "_i", "_is", "_f", "_fs", "_b", "_bs", "_t", "_ts", "_shape", "_unknown", "_shapes",
                         "_tensor", "_tensors", "_func", "_later", "squeeze_dims", "absent", NULL};
  for (const char** name = names; *name; name++) try_getters(op, *name);
  numbers(op);
  packed(op);
  SHOW("shape proto", "TensorShapeProto", TF_OperationGetAttrTensorShapeProto(op, "_proto", out, status));
  SHOW("value", "AttrValue", TF_OperationGetAttrValueProto(op, "_value", out, status));
  TF_Buffer* protos[2];
  TF_Tensor* tensors[3];
  TF_OperationGetAttrTensorShapeProtoList(op, "_protos", protos, 2, status);
  TF_OperationGetAttrTensor(op, "_tensor", tensors, status);
  TF_OperationGetAttrTensorList(op, "_tensors", tensors + 1, 2, status);
  for (int i = 0; i < 2; i++) show_proto("shape protos", "tf.TensorShapeProto", protos[i]);
  for (int i = 0; i < 3; i++) show_tensor("tensor", tensors[i]);

  TF_Operation* neg = APPLY(g, "Neg", "neg", (TF_Output){op, 0}).oper;
  char name[] = "...";
  TF_OperationGetAttrName(neg, 0, name, status);
  printf("names: %d, %d of '%s', %d\n", TF_OperationGetNumAttrs(op), TF_OperationGetAttrNameLength(neg, 0), name,
         TF_OperationGetAttrNameLength(neg, 1));
  TF_OperationGetAttrName(neg, 1, name, status);
  code("name out of range");
  TF_DeleteGraph(g);
}
