// Tensors: elements of one type in row-major order. Those of a TF_STRING tensor are TF_TStrings. Those of a
// TF_RESOURCE or TF_VARIANT tensor are opaque: such a tensor can be fetched and fed again. A scalar resource that the
// caller makes holds a serialized ResourceHandleProto.
#ifndef WEFT_TF_TENSOR_H_
#define WEFT_TF_TENSOR_H_

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"

WEFT_BEGIN_C

typedef struct TF_Tensor TF_Tensor;

typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  TF_Bool on_host;
} TF_AllocatorAttributes;
#define TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE TF_OFFSET_OF_END(TF_AllocatorAttributes, on_host)

// A tensor over the caller's memory. deallocator is called once, when nothing needs data any more; that is at once if
// numbers are not aligned to TF_TensorDefaultAlignment, as they are then copied. Returns NULL, after the same call, if
// length is too small or a size is negative.
TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data, size_t length,
                        void (*deallocator)(void* data, size_t length, void* arg), void* arg);
// A tensor with length bytes of its own, which the caller fills. Strings start empty; whoever makes one grow calls
// TF_StringDealloc before deleting the tensor. (A tensor that the library returns frees its own strings.)
TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length);
void TF_DeleteTensor(TF_Tensor* tensor);

TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
int64_t TF_Dim(const TF_Tensor* tensor, int axis);
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
void* TF_TensorData(const TF_Tensor* tensor);

size_t TF_TensorDefaultAlignment(void);
bool TF_TensorIsAligned(const TF_Tensor* tensor);

// Changes the sizes and leaves the memory alone.
void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims);
// Makes `to` share from's memory, under another type and shape that take the same number of bytes.
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to, const int64_t* dims, int num_dims,
                          TF_Status* status);
// Returns tensor if its memory is the library's and nothing else shares it, and otherwise NULL.
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);

WEFT_END_C

#endif
