// The types of eager/c_api.h, and the values that eager ops take and give.
#ifndef WEFT_EAGER_TENSOR_HANDLE_H_
#define WEFT_EAGER_TENSOR_HANDLE_H_

#include "tensorflow/c/tf_tensor.h"

WEFT_BEGIN_C

typedef struct TFE_Context TFE_Context;
typedef struct TFE_ContextOptions TFE_ContextOptions;
typedef struct TFE_Op TFE_Op;
typedef struct TFE_TensorDebugInfo TFE_TensorDebugInfo;
typedef struct TFE_TensorHandle TFE_TensorHandle;

// What to do with an input that is on another device than its op. All of Weft's devices share their memory, so a
// policy can be set and read back but changes nothing.
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT,
  TFE_DEVICE_PLACEMENT_WARN,
  TFE_DEVICE_PLACEMENT_SILENT,
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32,
} TFE_ContextDevicePlacementPolicy;

// A handle shares the tensor's memory. Either may be deleted first, and a handle may outlive its context.
TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status);
TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status);
void TFE_DeleteTensorHandle(TFE_TensorHandle* handle);

// A tensor, which the caller deletes, over the handle's memory.
TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status);

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle);
int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status);

// The sizes of a value as its device lays it out, which on a CPU are its own.
TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* handle, TF_Status* status);
int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info);
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int axis);
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info);

WEFT_END_C

#endif
