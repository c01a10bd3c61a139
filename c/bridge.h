// What the library's C and Go halves share. It leaves out c_api.h, whose functions cgo declares in its own way.
#ifndef WEFT_BRIDGE_H_
#define WEFT_BRIDGE_H_

#include "tensorflow/c/c_api_types.h"
#include "tensorflow/c/eager/tensor_handle.h"

// An object that lives in Go is a cgo.Handle in a block from malloc.
#define WEFT_GO_OBJECT(name) \
  struct name {              \
    uintptr_t handle;        \
  }
WEFT_GO_OBJECT(TF_ApiDefMap);
WEFT_GO_OBJECT(TF_DeprecatedSession);
WEFT_GO_OBJECT(TF_DeviceList);
WEFT_GO_OBJECT(TF_Function);
WEFT_GO_OBJECT(TF_Graph);
WEFT_GO_OBJECT(TF_ImportGraphDefOptions);
WEFT_GO_OBJECT(TF_ImportGraphDefResults);
WEFT_GO_OBJECT(TF_Library);
WEFT_GO_OBJECT(TF_OperationDescription);
WEFT_GO_OBJECT(TF_Server);
WEFT_GO_OBJECT(TF_Session);
WEFT_GO_OBJECT(TF_SessionOptions);
WEFT_GO_OBJECT(TFE_Context);
WEFT_GO_OBJECT(TFE_ContextOptions);
WEFT_GO_OBJECT(TFE_Op);

struct TF_Operation {
  TF_Graph* graph;
  int id;
};

struct TSL_Status {
  TF_Code code;
  char* message;
  struct weft_payload* payloads;
};

// The elements of one or more tensors.
typedef struct weft_storage {
  long references;
  void* data;
  size_t length;
  // For the caller's memory.
  void (*deallocator)(void* data, size_t length, void* arg);
  void* arg;
  bool owned;         // data is in the same block as this struct
  bool owns_strings;  // data is TF_TStrings that go with it
  size_t block_size;
  uintptr_t value;  // a cgo.Handle to the Go tensor that holds resources or variants, or 0
} weft_storage;

enum { WEFT_INLINE_DIMS = 6 };

struct TF_Tensor {
  TF_DataType dtype;
  int rank;
  int64_t* dims;
  weft_storage* storage;
  int64_t inline_dims[WEFT_INLINE_DIMS];
};

struct TFE_TensorHandle {
  int64_t references;
  TF_Tensor* tensor;
  const char* device;  // lasts as long as the process
};

#pragma GCC visibility push(hidden)

// Blocks are like malloc's, but large ones are recycled and use huge pages. weft_block_new may raise *size.
void* weft_block_new(size_t* size);
void weft_block_free(void* block, size_t size);

// Gives an empty buffer length bytes of its own, and returns them.
void* weft_buffer_reserve(TF_Buffer* buffer, size_t length);

// TF_NewTensor without the copy of memory that is not aligned.
TF_Tensor* weft_tensor_wrap(TF_DataType dtype, const int64_t* dims, int rank, void* data, size_t length,
                            void (*deallocator)(void*, size_t, void*), void* arg);
// Returns a second tensor over the same storage.
TF_Tensor* weft_tensor_share(const TF_Tensor* tensor);
// Makes `to` the same as from, unless memory runs out.
bool weft_tensor_assign(TF_Tensor* to, const TF_Tensor* from);

// Returns a handle that takes over tensor, even if it fails. A NULL device is the first CPU.
TFE_TensorHandle* weft_handle_new(TF_Tensor* tensor, const char* device, TF_Status* status);
// Sets the status, and returns whether there is a handle.
bool weft_handle_check(const TFE_TensorHandle* handle, TF_Status* status);

// Calls of C function pointers, which Go cannot make.
void weft_call_listener(void (*listener)(const char*), const char* text);
int32_t weft_call_plugin(void* function, void* argument);

#pragma GCC visibility pop

#endif
