#include "tensorflow/c/eager/dlpack.h"

#include "bridge.h"

enum { kCPU = 1 };
enum { kInt = 0, kUInt = 1, kFloat = 2, kBfloat = 4, kComplex = 5, kBool = 6 };

// The layout of DLManagedTensor.
typedef struct managed {
  void* data;
  int32_t device_type, device_id, rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *dims, *strides;
  uint64_t byte_offset;
  void* context;
  void (*deleter)(struct managed*);
} managed;

static const struct {
  TF_DataType dtype;
  uint8_t code;
} types[] = {
    {TF_FLOAT, kFloat}, {TF_DOUBLE, kFloat}, {TF_HALF, kFloat},  {TF_BFLOAT16, kBfloat},   {TF_BOOL, kBool},
    {TF_INT8, kInt},    {TF_INT16, kInt},    {TF_INT32, kInt},   {TF_INT64, kInt},         {TF_UINT8, kUInt},
    {TF_UINT16, kUInt}, {TF_UINT32, kUInt},  {TF_UINT64, kUInt}, {TF_COMPLEX64, kComplex}, {TF_COMPLEX128, kComplex},
};
enum { kTypes = sizeof types / sizeof *types };

static void* refuse(TF_Status* status, TF_Code code, const char* message) {
  TF_SetStatus(status, code, message);
  return NULL;
}

static void delete_exported(managed* m) {
  TF_DeleteTensor(m->context);
  free(m);
}

void* TFE_HandleToDLPack(TFE_TensorHandle* handle, TF_Status* status) {
  if (!weft_handle_check(handle, status)) return NULL;
  int type = 0;
  while (type < kTypes && types[type].dtype != handle->tensor->dtype) type++;
  if (type == kTypes) return refuse(status, TF_INVALID_ARGUMENT, "DLPack has no type for the tensor's elements");
  TF_Tensor* t = weft_tensor_share(handle->tensor);
  managed* m = t ? malloc(sizeof *m) : NULL;
  if (!m) {
    TF_DeleteTensor(t);
    return refuse(status, TF_RESOURCE_EXHAUSTED, "cannot allocate a DLManagedTensor");
  }
  *m = (managed){.data = t->storage->data, .device_type = kCPU, .rank = t->rank, .dims = t->dims,
                 .code = types[type].code, .bits = 8 * TF_DataTypeSize(t->dtype), .lanes = 1,
                 .context = t, .deleter = delete_exported};
  return m;
}

void TFE_CallDLManagedTensorDeleter(void* pointer) {
  managed* m = pointer;
  if (m && m->deleter) m->deleter(m);
}

static void release_imported(void* data, size_t length, void* m) {
  (void)data, (void)length;
  TFE_CallDLManagedTensorDeleter(m);
}

// A stride that is never taken, along an axis of size one or in an empty tensor, may be anything.
static bool is_compact(const managed* m, int64_t elements) {
  int64_t stride = 1;
  for (int i = m->rank - 1; m->strides && elements && i >= 0; stride *= m->dims[i--]) {
    if (m->dims[i] != 1 && m->strides[i] != stride) return false;
  }
  return true;
}

TFE_TensorHandle* TFE_HandleFromDLPack(void* pointer, TF_Status* status, TFE_Context* context) {
  (void)context;
  managed* m = pointer;
  if (!m || m->device_type != kCPU) return refuse(status, TF_INVALID_ARGUMENT, "not a DLPack tensor on the CPU");
  int type = 0;
  while (type < kTypes && (types[type].code != m->code || 8 * TF_DataTypeSize(types[type].dtype) != m->bits)) type++;
  if (type == kTypes || m->lanes != 1) return refuse(status, TF_INVALID_ARGUMENT, "no TF_DataType is the DLPack type");
  // The length follows from the shape, once that has been checked.
  char* data = (char*)m->data + m->byte_offset;
  TF_Tensor* t = weft_tensor_wrap(types[type].dtype, m->dims, m->rank, data, SIZE_MAX, NULL, m);
  if (!t || !is_compact(m, TF_TensorElementCount(t))) {
    TF_DeleteTensor(t);
    return refuse(status, TF_INVALID_ARGUMENT, "a DLPack tensor needs a valid shape, in row-major order without gaps");
  }
  t->storage->length = TF_TensorElementCount(t) * TF_DataTypeSize(t->dtype);
  TFE_TensorHandle* handle = weft_handle_new(t, NULL, status);
  if (handle) t->storage->deallocator = release_imported;
  return handle;
}

// TensorFlow has these as C++ functions in its namespace, so programs built against it ask for them by these names.
#ifdef __ELF__
#define ALIAS(function, name) extern __typeof(function) name __attribute__((alias(#function)))
ALIAS(TFE_HandleToDLPack, _ZN10tensorflow18TFE_HandleToDLPackEP16TFE_TensorHandleP10TSL_Status);
ALIAS(TFE_HandleFromDLPack, _ZN10tensorflow20TFE_HandleFromDLPackEPvP10TSL_StatusP11TFE_Context);
ALIAS(TFE_CallDLManagedTensorDeleter, _ZN10tensorflow30TFE_CallDLManagedTensorDeleterEPv);
#endif
