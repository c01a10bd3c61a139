#include "_cgo_export.h"

enum { kAlignment = 64, kMaxRank = 254 };

size_t TF_DataTypeSize(TF_DataType dtype) {
  static const uint8_t sizes[] = {
      [TF_BOOL] = 1,        [TF_INT8] = 1,          [TF_UINT8] = 1,      [TF_QINT8] = 1,   [TF_QUINT8] = 1,
      [TF_FLOAT8_E5M2] = 1, [TF_FLOAT8_E4M3FN] = 1, [TF_INT4] = 1,       [TF_UINT4] = 1,   [TF_FLOAT8_E4M3FNUZ] = 1,
      [TF_HALF] = 2,        [TF_BFLOAT16] = 2,      [TF_INT16] = 2,      [TF_UINT16] = 2,  [TF_FLOAT8_E5M2FNUZ] = 1,
      [TF_QINT16] = 2,      [TF_QUINT16] = 2,       [TF_FLOAT] = 4,      [TF_INT32] = 4,   [TF_FLOAT8_E4M3B11FNUZ] = 1,
      [TF_UINT32] = 4,      [TF_QINT32] = 4,        [TF_DOUBLE] = 8,     [TF_INT64] = 8,   [TF_UINT64] = 8,
      [TF_COMPLEX64] = 8,   [TF_COMPLEX128] = 16,
  };
  return (size_t)dtype < sizeof sizes ? sizes[dtype] : 0;
}

// Returns the product of factor and the sizes, or -1 if they are no shape or it overflows.
static int64_t product(int64_t factor, const int64_t* dims, int rank) {
  if (rank < 0 || rank > kMaxRank) return -1;
  for (int i = 0; i < rank; i++) {
    if (dims[i] < 0 || __builtin_mul_overflow(factor, dims[i], &factor)) return -1;
  }
  return factor;
}

static weft_storage* new_storage(size_t length) {
  size_t size;
  if (__builtin_add_overflow(length, sizeof(weft_storage) + kAlignment, &size)) return NULL;
  weft_storage* s = weft_block_new(&size);
  if (!s) return NULL;
  char* data = (char*)(s + 1);
  data += -(uintptr_t)data % kAlignment;
  *s = (weft_storage){.references = 1, .data = data, .length = length, .owned = true, .block_size = size};
  return s;
}

static weft_storage* retain(weft_storage* s) {
  __atomic_add_fetch(&s->references, 1, __ATOMIC_RELAXED);
  return s;
}

static bool is_sole_holder(const weft_storage* s) { return __atomic_load_n(&s->references, __ATOMIC_ACQUIRE) == 1; }

static void release(weft_storage* s) {
  if (!is_sole_holder(s) && __atomic_sub_fetch(&s->references, 1, __ATOMIC_ACQ_REL)) return;
  if (s->owns_strings) {
    for (size_t i = 0; i < s->length / sizeof(TF_TString); i++) TF_TString_Dealloc((TF_TString*)s->data + i);
  }
  if (s->value) weft_release_value(s->value);
  if (s->deallocator) s->deallocator(s->data, s->length, s->arg);
  weft_block_free(s, s->block_size);
}

static bool set_dims(TF_Tensor* t, const int64_t* dims, int rank) {
  if (product(1, dims, rank) < 0) return false;
  int64_t* own = rank <= WEFT_INLINE_DIMS ? t->inline_dims : malloc(rank * sizeof *dims);
  if (!own) return false;
  for (int i = 0; i < rank; i++) own[i] = dims[i];
  if (t->dims != t->inline_dims) free(t->dims);
  t->dims = own;
  t->rank = rank;
  return true;
}

// Takes over a reference to storage, even if it fails.
static TF_Tensor* new_tensor(TF_DataType dtype, const int64_t* dims, int rank, weft_storage* storage) {
  if (!storage) return NULL;
  TF_Tensor* t = malloc(sizeof *t);
  if (t) {
    t->dtype = dtype;
    t->dims = t->inline_dims;
    t->storage = storage;
    if (set_dims(t, dims, rank)) return t;
  }
  free(t);
  release(storage);
  return NULL;
}

// Deletes t, and returns NULL, if its storage is too small for it.
static TF_Tensor* checked(TF_Tensor* t) {
  if (!t) return NULL;
  int64_t needed = product(TF_DataTypeSize(t->dtype), t->dims, t->rank);
  if (needed >= 0 && (uint64_t)needed <= t->storage->length) return t;
  TF_DeleteTensor(t);
  return NULL;
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  TF_Tensor* t = checked(new_tensor(dtype, dims, num_dims, new_storage(length)));
  if (t && !TF_DataTypeSize(dtype)) memset(t->storage->data, 0, length);
  return t;
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t length,
                        void (*deallocator)(void*, size_t, void*), void* arg) {
  if (TF_DataTypeSize(dtype) && (uintptr_t)data % kAlignment) {
    TF_Tensor* t = TF_AllocateTensor(dtype, dims, num_dims, length);
    if (t) memcpy(t->storage->data, data, length);
    if (deallocator) deallocator(data, length, arg);
    return t;
  }
  return weft_tensor_wrap(dtype, dims, num_dims, data, length, deallocator, arg);
}

TF_Tensor* weft_tensor_wrap(TF_DataType dtype, const int64_t* dims, int rank, void* data, size_t length,
                            void (*deallocator)(void*, size_t, void*), void* arg) {
  weft_storage* s = malloc(sizeof *s);
  if (s) *s = (weft_storage){.references = 1, .data = data, .length = length, .deallocator = deallocator, .arg = arg};
  if (!s && deallocator) deallocator(data, length, arg);
  return checked(new_tensor(dtype, dims, rank, s));
}

void TF_DeleteTensor(TF_Tensor* t) {
  if (!t) return;
  release(t->storage);
  if (t->dims != t->inline_dims) free(t->dims);
  free(t);
}

TF_Tensor* weft_tensor_share(const TF_Tensor* t) { return new_tensor(t->dtype, t->dims, t->rank, retain(t->storage)); }

static bool rebind(TF_Tensor* t, TF_DataType dtype, const int64_t* dims, int rank, weft_storage* storage) {
  if (!set_dims(t, dims, rank)) return false;
  weft_storage* old = t->storage;
  t->dtype = dtype;
  t->storage = retain(storage);
  release(old);
  return true;
}

bool weft_tensor_assign(TF_Tensor* to, const TF_Tensor* from) {
  return rebind(to, from->dtype, from->dims, from->rank, from->storage);
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to, const int64_t* dims, int num_dims,
                          TF_Status* status) {
  size_t from_size = TF_DataTypeSize(from->dtype), to_size = TF_DataTypeSize(dtype);
  if (!from_size || !to_size) {
    TF_SetStatus(status, TF_INVALID_ARGUMENT, "only types whose elements have a fixed size can be bitcast");
  } else if (product(from_size, from->dims, from->rank) != product(to_size, dims, num_dims) ||
             !rebind(to, dtype, dims, num_dims, from->storage)) {
    TF_SetStatus(status, TF_INVALID_ARGUMENT, "a bitcast needs a type and shape that take the same number of bytes");
  } else {
    TF_SetStatus(status, TF_OK, NULL);
  }
}

void TF_SetShape(TF_Tensor* t, const int64_t* dims, int num_dims) { set_dims(t, dims, num_dims); }

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* t) { return t->storage->owned && is_sole_holder(t->storage) ? t : NULL; }

TF_DataType TF_TensorType(const TF_Tensor* t) { return t->dtype; }
int TF_NumDims(const TF_Tensor* t) { return t->rank; }
int64_t TF_Dim(const TF_Tensor* t, int axis) { return axis >= 0 && axis < t->rank ? t->dims[axis] : -1; }
int64_t TF_TensorElementCount(const TF_Tensor* t) { return product(1, t->dims, t->rank); }
size_t TF_TensorByteSize(const TF_Tensor* t) { return t->storage->length; }
void* TF_TensorData(const TF_Tensor* t) { return t->storage->data; }
size_t TF_TensorDefaultAlignment(void) { return kAlignment; }

bool TF_TensorIsAligned(const TF_Tensor* t) {
  return t->dtype == TF_STRING || (uintptr_t)t->storage->data % kAlignment == 0;
}
