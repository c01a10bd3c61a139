// Statuses, buffers, tensors and strings.
#include <errno.h>

#include "transcript.h"

static void visit(const char* key, const char* value, void* label) { printf("%s: %s=%s\n", (char*)label, key, value); }

static void statuses(void) {
  printf("new: %d '%s'\n", TF_GetCode(status), TF_Message(status));
  TF_SetStatus(status, TF_UNAUTHENTICATED, "who");
  printf("set: %d '%s'\n", TF_GetCode(status), TF_Message(status));
  TF_SetPayload(status, "key", "first");
  TF_SetPayload(status, "key", "second");
  TF_ForEachPayload(status, visit, "payload");
  TF_SetStatus(status, TF_OK, "ignored");
  TF_SetPayload(status, "key", "ignored");
  TF_ForEachPayload(status, visit, "payload of OK");
  printf("reset: %d '%s'\n", TF_GetCode(status), TF_Message(status));
  TF_SetStatusFromIOError(status, ENOENT, "model.pb");
  printf("io: '%s'\nerrno:", TF_Message(status));
  for (int number = 0; number < 135; number++) {
    TF_SetStatusFromIOError(status, number, "");
    printf(" %d", take_code());
  }
  printf("\n");
  TF_DeleteStatus(NULL);
}

static void free_buffer(void* data, size_t length) { printf("buffer freed: '%.*s'\n", (int)length, (char*)data); }

static void buffers(void) {
  TF_Buffer* b = TF_NewBuffer();
  printf("empty: %d %zu %d\n", b->data == NULL, b->length, b->data_deallocator == NULL);
  *b = (TF_Buffer){"mine", 4, free_buffer};
  TF_DeleteBuffer(b);
  b = TF_NewBufferFromString("abc", 2);
  printf("copy: '%.*s'\n", (int)TF_GetBuffer(b).length, (const char*)TF_GetBuffer(b).data);
  TF_DeleteBuffer(b);
  TF_DeleteBuffer(NULL);
}

static void freed(void* data, size_t length, void* label) { printf("%s: freed %zu\n", (char*)label, length); }

static void ownership(void) {
  static _Alignas(64) float data[] = {1, 2, 3, 4, 5, 6, 7};
  TF_Tensor* t = TF_NewTensor(TF_FLOAT, DIMS(2, 3), data, 28, freed, "aligned");
  printf("shared %d, bytes %zu, movable %d\n", TF_TensorData(t) == data, TF_TensorByteSize(t), TF_TensorMaybeMove(t) == t);
  TF_Tensor* view = TF_AllocateTensor(TF_INT64, DIMS(0), 0);
  TF_TensorBitcastFrom(t, TF_INT32, view, DIMS(5), status);
  code("bitcast of another size");
  TF_TensorBitcastFrom(t, TF_STRING, view, DIMS(1), status);
  code("bitcast to strings");
  TF_TensorBitcastFrom(t, TF_INT32, view, DIMS(1, 1, 1, 1, 1, 1, 3, 2), status);
  code("bitcast");
  show_tensor("source", t);
  show_tensor("view", view);

  t = TF_NewTensor(TF_FLOAT, DIMS(3), data + 1, 12, freed, "misaligned");
  printf("shared %d, aligned %d to %zu, movable %d\n", TF_TensorData(t) == data + 1, TF_TensorIsAligned(t),
         TF_TensorDefaultAlignment(), TF_TensorMaybeMove(t) == t);
  TF_SetShape(t, DIMS(1, 3));
  show_tensor("reshaped", t);
  show_tensor("too short", TF_NewTensor(TF_FLOAT, DIMS(8), data, 28, freed, "short"));
  show_tensor("too short", TF_AllocateTensor(TF_FLOAT, DIMS(8), 4));
  show_tensor("empty", TF_AllocateTensor(TF_FLOAT, DIMS(2, 0), 0));
  TF_DeleteTensor(NULL);
}

static void from_proto(const char* label, const char* data, size_t length) {
  TF_Tensor* t = INT(1);
  TF_TensorFromProto(&(TF_Buffer){data, length, NULL}, t, status);
  code(label);
  show_tensor(label, t);
}

static void show_string(const char* label, const TF_TString* s) {
  printf("%s: kind %d, capacity %zu, '%.*s'\n", label, TF_StringGetType(s), TF_StringGetCapacity(s),
         (int)TF_StringGetSize(s), TF_StringGetDataPointer(s));
}

static void strings(void) {
  const char* text = "the quick brown fox jumps over the lazy dog, and then over the lazy cat as well";
  TF_TString s, other;
  TF_StringInit(&s);
  show_string("new", &s);
  for (size_t* size = ARRAY(size_t, 22, 23, 70, 60, 25, 3, 0); *size; size++) {
    TF_StringCopy(&s, text, *size);
    show_string("copy", &s);
  }
  TF_StringAssignView(&s, text, 30);
  show_string("view", &s);
  TF_TString_GetMutableDataPointer(&s)[0] = 'T';
  show_string("written", &s);
  TF_TString_AppendN(&s, text, 9);
  show_string("appended", &s);
  TF_TString_Resize(&s, 42, '!');
  show_string("resized", &s);
  TF_TString_Init(&other);
  TF_TString_Move(&other, &s);
  show_string("moved from", &s);
  TF_TString_Assign(&s, &other);
  show_string("assigned", &s);
  TF_StringDealloc(&other);
  show_string("freed", &other);
  TF_StringDealloc(&s);
}

// All four kinds go through a session.
static void feed_strings(void) {
  static struct {
    TF_TString cells[4];
    char text[8];
  } block = {.text = "offset"};
  TF_StringCopy(&block.cells[0], BYTES("small"));
  TF_StringCopy(&block.cells[1], BYTES("large, with more than 22 bytes"));
  TF_StringAssignView(&block.cells[2], BYTES("view"));
  block.cells[3].u.offset = (TF_TString_Offset){.size = 6 << 2 | TF_TSTR_OFFSET, .offset = sizeof(TF_TString)};
  show_string("offset", &block.cells[3]);
  TF_Graph* g = TF_NewGraph();
  TF_Output x = placeholder(g, "x", TF_STRING), y = APPLY(g, "Add", "y", x, x);
  TF_Tensor* t = TF_NewTensor(TF_STRING, DIMS(4), block.cells, sizeof block.cells, freed, "strings");
  evaluate("doubled", g, x, t, y);
  TF_DeleteGraph(g);
}

int main(void) {
  printf("version %s\nsizes:", TF_Version());
  for (int dtype = TF_FLOAT; dtype <= TF_UINT4; dtype++) printf(" %zu", TF_DataTypeSize(dtype));
  printf("\n");
  statuses();
  buffers();
  ownership();
  from_proto("repeated value", BYTES("\x08\x03\x12\x04\x12\x02\x08\x03\x3a\x01\x07"));
  from_proto("damaged proto", BYTES("\xff"));
  strings();
  feed_strings();
}
