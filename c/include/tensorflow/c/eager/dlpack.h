// Passing numbers to and from other libraries as DLPack's DLManagedTensor, without a copy.
#ifndef WEFT_EAGER_DLPACK_H_
#define WEFT_EAGER_DLPACK_H_

#include "tensorflow/c/eager/tensor_handle.h"

WEFT_BEGIN_C

// A DLManagedTensor that keeps the handle's memory alive until its deleter is called.
void* TFE_HandleToDLPack(TFE_TensorHandle* handle, TF_Status* status);
// Takes over a DLManagedTensor, which must be in the CPU's memory and in row-major order without gaps. If that fails,
// the caller keeps it.
TFE_TensorHandle* TFE_HandleFromDLPack(void* managed, TF_Status* status, TFE_Context* context);
void TFE_CallDLManagedTensorDeleter(void* managed);

WEFT_END_C

#ifdef __cplusplus
namespace tensorflow {
const char* const kDlTensorCapsuleName = "dltensor";
using ::TFE_CallDLManagedTensorDeleter;
using ::TFE_HandleFromDLPack;
using ::TFE_HandleToDLPack;
}  // namespace tensorflow
#endif

#endif
