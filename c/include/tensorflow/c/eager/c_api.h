// Executing one op at a time, without a graph. The rules at the top of tensorflow/c/c_api.h hold here too. Contexts and
// handles can be shared between threads.
#ifndef WEFT_EAGER_C_API_H_
#define WEFT_EAGER_C_API_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/eager/tensor_handle.h"

WEFT_BEGIN_C

// ---- Contexts, which hold devices, functions, variables and prepared ops

TFE_ContextOptions* TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions* options);
void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* config_proto, size_t length,
                                 TF_Status* status);
// Does nothing: TFE_Execute always waits for its op.
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char on);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options, TFE_ContextDevicePlacementPolicy policy);

TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status);
void TFE_DeleteContext(TFE_Context* context);
TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status);
// Forgets the prepared ops, which restarts seeded random streams.
void TFE_ContextClearCaches(TFE_Context* context);
void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context, TFE_ContextDevicePlacementPolicy policy);
TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* context);
// TF_UNIMPLEMENTED: only sessions reach a cluster.
void TFE_ContextSetServerDef(TFE_Context* context, int keep_alive_seconds, const void* server_def, size_t length,
                             TF_Status* status);

// A function can be executed by its name, and named in attributes.
void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status* status);
void TFE_ContextAddFunctionDef(TFE_Context* context, const char* function_def, size_t length, TF_Status* status);
void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status);
unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name);

// While enabled, executions add their statistics to a RunMetadata. Exporting and disabling both clear it.
void TFE_ContextEnableRunMetadata(TFE_Context* context);
void TFE_ContextDisableRunMetadata(TFE_Context* context);
void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* run_metadata, TF_Status* status);

// These do nothing: each execution is a step of its own.
void TFE_ContextStartStep(TFE_Context* context);
void TFE_ContextEndStep(TFE_Context* context);

// The same value on the first device that a full or partial name matches.
TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context, const char* device,
                                               TF_Status* status);

// ---- Ops

TFE_Op* TFE_NewOp(TFE_Context* context, const char* op_or_function, TF_Status* status);
void TFE_DeleteOp(TFE_Op* op);

// *num_outputs is the room in outputs, and becomes the number of new handles there. On success the op lets go of its
// inputs, and can be given others.
void TFE_Execute(TFE_Op* op, TFE_TensorHandle** outputs, int* num_outputs, TF_Status* status);

const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status);
TFE_Context* TFE_OpGetContext(const TFE_Op* op, TF_Status* status);
void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status);
const char* TFE_OpGetDevice(const TFE_Op* op, TF_Status* status);

// One of these for each argument of the signature, which sets the types and lengths that follow from it. A list may
// also be added one by one, with its attributes set by hand. The op keeps the handles alive.
void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status);
void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status);
int TFE_OpGetFlatInputCount(const TFE_Op* op, TF_Status* status);
// The handle belongs to the op.
TFE_TensorHandle* TFE_OpGetFlatInput(const TFE_Op* op, int i, TF_Status* status);
// The number of tensors of an argument of the signature, given the attributes so far.
int TFE_OpGetInputLength(TFE_Op* op, const char* arg, TF_Status* status);
int TFE_OpGetOutputLength(TFE_Op* op, const char* arg, TF_Status* status);

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* name, unsigned char* is_list, TF_Status* status);
TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_or_function, const char* name,
                                  unsigned char* is_list, TF_Status* status);

// An attribute keeps the first value that it is given.
void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length);
void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values, const size_t* lengths, int count);
void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value);
void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count);
void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value);
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count);
void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value);
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count);
void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value);
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count);
void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int num_dims, TF_Status* status);
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* num_dims, int count,
                            TF_Status* status);
void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status);
// A function is given by name, or as an op of that function, whose attributes go with it.
void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* name, const char* function, size_t length);
void TFE_OpSetAttrFunction(TFE_Op* op, const char* name, const TFE_Op* function);
void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* name, const TFE_Op** functions, int count);

WEFT_END_C

#endif
