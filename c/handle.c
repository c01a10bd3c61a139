#include "bridge.h"

TFE_TensorHandle* weft_handle_new(TF_Tensor* tensor, const char* device, TF_Status* status) {
  TFE_TensorHandle* handle = tensor ? malloc(sizeof *handle) : NULL;
  if (!handle) {
    TF_DeleteTensor(tensor);
    TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "cannot allocate a tensor handle");
    return NULL;
  }
  *handle = (TFE_TensorHandle){1, tensor, device ? device : "/job:localhost/replica:0/task:0/device:CPU:0"};
  TF_SetStatus(status, TF_OK, NULL);
  return handle;
}

bool weft_handle_check(const TFE_TensorHandle* handle, TF_Status* status) {
  TF_SetStatus(status, handle ? TF_OK : TF_INVALID_ARGUMENT, "Invalid handle");
  return handle;
}

TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status) {
  if (tensor) return weft_handle_new(weft_tensor_share(tensor), NULL, status);
  TF_SetStatus(status, TF_INVALID_ARGUMENT, "the tensor is NULL");
  return NULL;
}

TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* h, TF_Status* status) {
  if (weft_handle_check(h, status)) __atomic_add_fetch(&h->references, 1, __ATOMIC_RELAXED);
  return h;
}

void TFE_DeleteTensorHandle(TFE_TensorHandle* h) {
  if (!h || __atomic_sub_fetch(&h->references, 1, __ATOMIC_ACQ_REL)) return;
  TF_DeleteTensor(h->tensor);
  free(h);
}

TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* h, TF_Status* status) {
  if (!weft_handle_check(h, status)) return NULL;
  TF_Tensor* tensor = weft_tensor_share(h->tensor);
  if (!tensor) TF_SetStatus(status, TF_RESOURCE_EXHAUSTED, "cannot allocate a tensor");
  return tensor;
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* h) { return h ? h->tensor->dtype : 0; }

int TFE_TensorHandleNumDims(TFE_TensorHandle* h, TF_Status* status) {
  return weft_handle_check(h, status) ? h->tensor->rank : -1;
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle* h, int axis, TF_Status* status) {
  if (!weft_handle_check(h, status)) return -1;
  int64_t size = TF_Dim(h->tensor, axis);
  if (size < 0) TF_SetStatus(status, TF_INVALID_ARGUMENT, "the tensor has no such axis");
  return size;
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* h, TF_Status* status) {
  return weft_handle_check(h, status) ? TF_TensorElementCount(h->tensor) : -1;
}

const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* h, TF_Status* status) {
  return weft_handle_check(h, status) ? h->device : NULL;
}

const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* h, TF_Status* status) {
  return TFE_TensorHandleDeviceName(h, status);
}

// A TFE_TensorDebugInfo is the tensor itself.
TFE_TensorDebugInfo* TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle* h, TF_Status* status) {
  return (TFE_TensorDebugInfo*)TFE_TensorHandleResolve(h, status);
}

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo* info) { return TF_NumDims((TF_Tensor*)info); }
int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo* info, int axis) { return TF_Dim((TF_Tensor*)info, axis); }
void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo* info) { TF_DeleteTensor((TF_Tensor*)info); }
