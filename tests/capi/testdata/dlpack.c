// DLPack, which TensorFlow's C library does not export.
#include "tensorflow/c/eager/dlpack.h"

#include "transcript.h"

typedef struct Managed {
  void* data;
  struct { int32_t type, id; } device;
  int32_t rank;
  struct { uint8_t code, bits; uint16_t lanes; } dtype;
  int64_t *dims, *strides;
  uint64_t byte_offset;
  void* context;
  void (*deleter)(struct Managed*);
} Managed;

static void deleted(Managed* m) { printf("deleted\n"); }

static void take(const char* label, Managed m) {
  TFE_TensorHandle* h = TFE_HandleFromDLPack(&m, status, NULL);
  if (!code(label)) return;
  TF_Tensor* t = TFE_TensorHandleResolve(h, status);
  TFE_DeleteTensorHandle(h);
  printf("no copy: %d, bytes %zu\n", TF_TensorData(t) == (char*)m.data + m.byte_offset, TF_TensorByteSize(t));
  show_tensor(label, t);
}

static Managed* give(TF_Tensor* t) {
  TFE_TensorHandle* h = TFE_NewTensorHandle(t, status);
  Managed* m = TFE_HandleToDLPack(h, status);
  if (code("given")) printf("no copy: %d, type %d/%d\n", m->data == TF_TensorData(t), m->dtype.code, m->dtype.bits);
  TFE_DeleteTensorHandle(h);
  TF_DeleteTensor(t);
  return m;
}

int main(void) {
  float data[] = {0, 1, 2, 3, 4};
  const Managed good = {data, {1, 0}, 3, {2, 32, 1}, ARRAY(int64_t, 2, 1, 2), ARRAY(int64_t, 2, 99, 1), 4, NULL, deleted};
  Managed m = good;
  take("compact", m);
  m = good, m.strides = ARRAY(int64_t, 1, 1, 2), take("transposed", m);
  m = good, m.device.type = 2, take("on a GPU", m);
  m = good, m.dtype.lanes = 4, take("vectors", m);
  m = good, m.dtype.bits = 24, take("unknown type", m);
  m = good, m.dims = ARRAY(int64_t, 2, -1, 2), take("negative size", m);

  TFE_TensorHandle* back = TFE_HandleFromDLPack(give(INTS(7, 8)), status, NULL);
  show_tensor("there and back", TFE_TensorHandleResolve(back, status));
  TFE_DeleteTensorHandle(back);
  TFE_CallDLManagedTensorDeleter(give(TF_AllocateTensor(TF_COMPLEX128, NONE, 16)));
  give(STRINGS("text"));
}
