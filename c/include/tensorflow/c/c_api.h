// Graphs and sessions, with the interface of TensorFlow 2.19's C library.
//
// Whatever a TF_New function returns is freed with its TF_Delete function, which accepts NULL. Arguments are copied
// unless a comment says otherwise. A tensor or buffer that a function returns belongs to the caller; a string belongs
// to the object that it came from. A TF_Buffer that a function fills must be empty. Graphs and sessions can be shared
// between threads; the other objects cannot be changed by one thread while another uses them.
#ifndef WEFT_C_API_H_
#define WEFT_C_API_H_

#include "tensorflow/c/c_api_types.h"

WEFT_BEGIN_C

// The release of TensorFlow that the library follows.
const char* TF_Version(void);

// Replaces the type, shape and elements of `to` with those of a serialized TensorProto.
void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status);

// ---- Graphs

TF_Graph* TF_NewGraph(void);
// The graph and its operations last until its sessions have been deleted too.
void TF_DeleteGraph(TF_Graph* graph);

// NULL if there is none.
TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
// Steps through the operations. *position starts as 0, and the result is NULL at the end.
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);
void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status);
// The signature of an op, or of one of the graph's functions.
void TF_GraphGetOpDef(TF_Graph* graph, const char* op_type, TF_Buffer* op_def, TF_Status* status);

// Static shapes, in which -1 is an unknown size or rank. Setting one merges it with what is known. Getting one needs
// the rank that TF_GraphGetTensorNumDims gave.
void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int num_dims, TF_Status* status);
int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims, TF_Status* status);

// What a resource or variant holds, as a serialized CppShapeInferenceResult.HandleData, or NULL if that is unknown.
TF_Buffer* TF_GetHandleShapeAndType(TF_Graph* graph, TF_Output output);
void TF_SetHandleShapeAndType(TF_Graph* graph, TF_Output output, const void* handle_data, size_t length,
                              TF_Status* status);

// Sets *result, and returns 1, if the value is known without a run.
unsigned char TF_TryEvaluateConstant(TF_Graph* graph, TF_Output output, TF_Tensor** result, TF_Status* status);

// ---- Adding an operation

// TF_FinishOperation checks and adds the operation, and frees the description whether or not it succeeds. The Locked
// functions are the same as the plain ones.
TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type, const char* name);
TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op_type, const char* name);
TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status);
TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* desc, TF_Status* status);

// One of these two for each argument of the signature, in order.
void TF_AddInput(TF_OperationDescription* desc, TF_Output input);
void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int count);

void TF_AddControlInput(TF_OperationDescription* desc, TF_Operation* input);
void TF_SetDevice(TF_OperationDescription* desc, const char* device);
void TF_ColocateWith(TF_OperationDescription* desc, TF_Operation* op);

// Attributes that have defaults, or that follow from the inputs, need not be set.
void TF_SetAttrString(TF_OperationDescription* desc, const char* name, const void* value, size_t length);
void TF_SetAttrStringList(TF_OperationDescription* desc, const char* name, const void* const* values,
                          const size_t* lengths, int count);
void TF_SetAttrInt(TF_OperationDescription* desc, const char* name, int64_t value);
void TF_SetAttrIntList(TF_OperationDescription* desc, const char* name, const int64_t* values, int count);
void TF_SetAttrFloat(TF_OperationDescription* desc, const char* name, float value);
void TF_SetAttrFloatList(TF_OperationDescription* desc, const char* name, const float* values, int count);
void TF_SetAttrBool(TF_OperationDescription* desc, const char* name, unsigned char value);
void TF_SetAttrBoolList(TF_OperationDescription* desc, const char* name, const unsigned char* values, int count);
void TF_SetAttrType(TF_OperationDescription* desc, const char* name, TF_DataType value);
void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* name, const TF_DataType* values, int count);
void TF_SetAttrShape(TF_OperationDescription* desc, const char* name, const int64_t* dims, int num_dims);
void TF_SetAttrShapeList(TF_OperationDescription* desc, const char* name, const int64_t* const* dims,
                         const int* num_dims, int count);
void TF_SetAttrTensorShapeProto(TF_OperationDescription* desc, const char* name, const void* proto, size_t length,
                                TF_Status* status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* desc, const char* name, const void* const* protos,
                                    const size_t* lengths, int count, TF_Status* status);
void TF_SetAttrTensor(TF_OperationDescription* desc, const char* name, TF_Tensor* value, TF_Status* status);
void TF_SetAttrTensorList(TF_OperationDescription* desc, const char* name, TF_Tensor* const* values, int count,
                          TF_Status* status);
void TF_SetAttrFuncName(TF_OperationDescription* desc, const char* name, const char* function, size_t length);
// For a function's body: the attribute takes its value from the function's attribute of the name placeholder.
void TF_SetAttrPlaceholder(TF_OperationDescription* desc, const char* name, const char* placeholder);
// Any kind, as a serialized AttrValue.
void TF_SetAttrValueProto(TF_OperationDescription* desc, const char* name, const void* proto, size_t length,
                          TF_Status* status);

// ---- Inspecting an operation. A function that takes `room` writes at most that many elements.

const char* TF_OperationName(TF_Operation* op);
const char* TF_OperationOpType(TF_Operation* op);
const char* TF_OperationDevice(TF_Operation* op);
void TF_OperationToNodeDef(TF_Operation* op, TF_Buffer* node_def, TF_Status* status);

int TF_OperationNumInputs(TF_Operation* op);
int TF_OperationNumOutputs(TF_Operation* op);
TF_DataType TF_OperationInputType(TF_Input input);
TF_DataType TF_OperationOutputType(TF_Output output);
// The number of tensors of an argument of the signature.
int TF_OperationInputListLength(TF_Operation* op, const char* arg, TF_Status* status);
int TF_OperationOutputListLength(TF_Operation* op, const char* arg, TF_Status* status);

// The output that feeds an input.
TF_Output TF_OperationInput(TF_Input input);
void TF_OperationAllInputs(TF_Operation* op, TF_Output* inputs, int room);

// Each of these returns how many there are, which may be more than room.
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room);
int TF_OperationNumControlInputs(TF_Operation* op);
int TF_OperationGetControlInputs(TF_Operation* op, TF_Operation** inputs, int room);
int TF_OperationNumControlOutputs(TF_Operation* op);
int TF_OperationGetControlOutputs(TF_Operation* op, TF_Operation** outputs, int room);

// The names of the attributes, sorted. A name is written without a NUL, and its length is -1 if i is out of range.
int TF_OperationGetNumAttrs(TF_Operation* op);
int TF_OperationGetAttrNameLength(TF_Operation* op, int i);
void TF_OperationGetAttrName(TF_Operation* op, int i, char* name, TF_Status* status);

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* op, const char* name, TF_Status* status);
void TF_OperationGetAttrString(TF_Operation* op, const char* name, void* value, size_t room, TF_Status* status);
// The strings go end to end in storage, and values point into it.
void TF_OperationGetAttrStringList(TF_Operation* op, const char* name, void** values, size_t* lengths, int room,
                                   void* storage, size_t storage_size, TF_Status* status);
void TF_OperationGetAttrInt(TF_Operation* op, const char* name, int64_t* value, TF_Status* status);
void TF_OperationGetAttrIntList(TF_Operation* op, const char* name, int64_t* values, int room, TF_Status* status);
void TF_OperationGetAttrFloat(TF_Operation* op, const char* name, float* value, TF_Status* status);
void TF_OperationGetAttrFloatList(TF_Operation* op, const char* name, float* values, int room, TF_Status* status);
void TF_OperationGetAttrBool(TF_Operation* op, const char* name, unsigned char* value, TF_Status* status);
void TF_OperationGetAttrBoolList(TF_Operation* op, const char* name, unsigned char* values, int room,
                                 TF_Status* status);
void TF_OperationGetAttrType(TF_Operation* op, const char* name, TF_DataType* value, TF_Status* status);
void TF_OperationGetAttrTypeList(TF_Operation* op, const char* name, TF_DataType* values, int room, TF_Status* status);
void TF_OperationGetAttrShape(TF_Operation* op, const char* name, int64_t* dims, int room, TF_Status* status);
// The sizes go end to end in storage, and dims point into it.
void TF_OperationGetAttrShapeList(TF_Operation* op, const char* name, int64_t** dims, int* num_dims, int room,
                                  int64_t* storage, int storage_size, TF_Status* status);
void TF_OperationGetAttrTensorShapeProto(TF_Operation* op, const char* name, TF_Buffer* value, TF_Status* status);
// Each of values is set to a new buffer.
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* op, const char* name, TF_Buffer** values, int room,
                                             TF_Status* status);
void TF_OperationGetAttrTensor(TF_Operation* op, const char* name, TF_Tensor** value, TF_Status* status);
void TF_OperationGetAttrTensorList(TF_Operation* op, const char* name, TF_Tensor** values, int room, TF_Status* status);
void TF_OperationGetAttrValueProto(TF_Operation* op, const char* name, TF_Buffer* value, TF_Status* status);

// ---- Editing an operation. The next run of every session sees the edit. One that would make the operation invalid
// changes nothing; a function without a status says so on standard error.

void TF_UpdateEdge(TF_Graph* graph, TF_Output source, TF_Input input, TF_Status* status);
void TF_AddOperationControlInput(TF_Graph* graph, TF_Operation* op, TF_Operation* input);
void TF_RemoveAllControlInputs(TF_Graph* graph, TF_Operation* op);
void TF_SetAttr(TF_Graph* graph, TF_Operation* op, const char* name, TF_Buffer* attr_value, TF_Status* status);
void TF_ClearAttr(TF_Graph* graph, TF_Operation* op, const char* name, TF_Status* status);
void TF_SetFullType(TF_Graph* graph, TF_Operation* op, const TF_Buffer* full_type_def);
void TF_SetRequestedDevice(TF_Graph* graph, TF_Operation* op, const char* device);
// Gives a While one more input and output, and updates its types. Set its cond and body afterwards.
void TF_AddWhileInputHack(TF_Graph* graph, TF_Output source, TF_Operation* loop, TF_Status* status);
// Does nothing: an op never needs a shape function.
void TF_SetRequireShapeInferenceFns(TF_Graph* graph, bool require);

// ---- Importing a GraphDef. Names in the options are the GraphDef's own. A failed import changes nothing.

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options, const char* device);
// Whether a name, or the prefix, that the graph already uses gets a suffix in place of an error.
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char on);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options, unsigned char on);
// Replace the uses of an imported tensor, or of an imported operation as a control input, with one of the graph's.
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name, int index,
                                             TF_Output to);
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options, const char* name,
                                                    TF_Operation* to);
// Makes all that is imported wait for op.
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options, TF_Operation* op);
// What the results list.
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name, int index);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options, const char* name);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options);

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def, const TF_ImportGraphDefOptions* options,
                            TF_Status* status);
// count must be the number of outputs that the options ask for.
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options, TF_Output* outputs, int count,
                                             TF_Status* status);
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph, const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options, TF_Status* status);
// TF_UNIMPLEMENTED: its buffer holds a C++ object.
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph* graph, const TF_Buffer* graph_def,
                                                                           const TF_ImportGraphDefOptions* options,
                                                                           TF_Status* status);

// The arrays belong to the results.
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count, TF_Output** outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count, TF_Operation*** ops);
// The mappings of tensors that the GraphDef neither has nor uses.
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results, int* count,
                                                        const char*** names, int** indexes);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);

// ---- Loops and gradients

// Begins a loop whose variables start as inputs. If it succeeds, call one of the next two, which free the two graphs.
TF_WhileParams TF_NewWhile(TF_Graph* graph, TF_Output* inputs, int count, TF_Status* status);
// Adds the loop, and sets outputs to the final values of its variables.
void TF_FinishWhile(const TF_WhileParams* params, TF_Status* status, TF_Output* outputs);
void TF_AbortWhile(const TF_WhileParams* params);

// Adds the gradient of the sum of ys with respect to each of xs. seeds weighs each y, and NULL stands for ones. The new
// operations go below prefix, which must not be in use; without one, below "gradients", "gradients_1" and so on.
void TF_AddGradients(TF_Graph* graph, TF_Output* ys, int num_ys, TF_Output* xs, int num_xs, TF_Output* seeds,
                     TF_Status* status, TF_Output* gradients);
void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* ys, int num_ys, TF_Output* xs,
                               int num_xs, TF_Output* seeds, TF_Status* status, TF_Output* gradients);

// ---- Functions

// Makes a function of some operations, or of all but the inputs' if num_ops is -1. The names, the description and the
// options may be NULL. append_hash makes the name unique to the function's contents.
TF_Function* TF_GraphToFunction(const TF_Graph* graph, const char* name, unsigned char append_hash, int num_ops,
                                const TF_Operation* const* ops, int num_inputs, const TF_Output* inputs,
                                int num_outputs, const TF_Output* outputs, const char* const* output_names,
                                const TF_FunctionOptions* options, const char* description, TF_Status* status);
// Control outputs run in every call, even if no output depends on them.
TF_Function* TF_GraphToFunctionWithControlOutputs(
    const TF_Graph* graph, const char* name, unsigned char append_hash, int num_ops, const TF_Operation* const* ops,
    int num_inputs, const TF_Output* inputs, int num_outputs, const TF_Output* outputs, const char* const* output_names,
    int num_controls, const TF_Operation* const* controls, const char* const* control_names,
    const TF_FunctionOptions* options, const char* description, TF_Status* status);
TF_Function* TF_FunctionImportFunctionDef(const void* function_def, size_t length, TF_Status* status);
void TF_DeleteFunction(TF_Function* function);

const char* TF_FunctionName(TF_Function* function);
void TF_FunctionToFunctionDef(TF_Function* function, TF_Buffer* function_def, TF_Status* status);
void TF_FunctionSetAttrValueProto(TF_Function* function, const char* name, const void* attr_value, size_t length,
                                  TF_Status* status);
void TF_FunctionGetAttrValueProto(TF_Function* function, const char* name, TF_Buffer* attr_value, TF_Status* status);

// Lets the graph's operations call a function by its name. gradient may be NULL.
void TF_GraphCopyFunction(TF_Graph* graph, const TF_Function* function, const TF_Function* gradient, TF_Status* status);
int TF_GraphNumFunctions(TF_Graph* graph);
// Writes copies, which the caller deletes, and returns how many.
int TF_GraphGetFunctions(TF_Graph* graph, TF_Function** functions, int room, TF_Status* status);

// ---- Sessions

TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
// Empty for this process, or a server's "grpc://host:port".
void TF_SetTarget(TF_SessionOptions* options, const char* target);
void TF_SetConfig(TF_SessionOptions* options, const void* config_proto, size_t length, TF_Status* status);

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);
// Imports the meta graph that has exactly these tags into an empty graph, and restores its variables. run_options and
// meta_graph_def may be NULL.
TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options, const TF_Buffer* run_options,
                                         const char* dir, const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status);
// Cancels the runs in flight and waits for them. Later runs are TF_CANCELLED.
void TF_CloseSession(TF_Session* session, TF_Status* status);
void TF_DeleteSession(TF_Session* session, TF_Status* status);
// Does nothing: every run sees the whole graph.
void TF_ExtendSession(TF_Session* session, TF_Status* status);
// Drops the resources in the named containers at the options' target. Without a target, it closes every session of
// this process that has none.
void TF_Reset(const TF_SessionOptions* options, const char** containers, int count, TF_Status* status);

// Feeds the inputs, which it neither changes nor keeps, runs the targets, and sets each of outputs to a new tensor, or
// all to NULL if it fails. run_options and run_metadata may be NULL.
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* feeds, TF_Tensor* const* inputs,
                   int num_feeds, const TF_Output* fetches, TF_Tensor** outputs, int num_fetches,
                   const TF_Operation* const* targets, int num_targets, TF_Buffer* run_metadata, TF_Status* status);

// One run in instalments: after the setup, each feed is given and each fetch is taken exactly once. A run that is
// abandoned keeps its values until the session closes.
void TF_SessionPRunSetup(TF_Session* session, const TF_Output* feeds, int num_feeds, const TF_Output* fetches,
                         int num_fetches, const TF_Operation* const* targets, int num_targets, const char** handle,
                         TF_Status* status);
void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* feeds, TF_Tensor* const* inputs,
                    int num_feeds, const TF_Output* fetches, TF_Tensor** outputs, int num_fetches,
                    const TF_Operation* const* targets, int num_targets, TF_Status* status);
void TF_DeletePRunHandle(const char* handle);

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
const char* TF_DeviceListName(const TF_DeviceList* list, int i, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int i, TF_Status* status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int i, TF_Status* status);
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int i, TF_Status* status);

// ---- The older sessions, which hold their own graph and take names

TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status* status);
void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status);
// Adds the operations of a GraphDef, which may have earlier ones as inputs.
void TF_ExtendGraph(TF_DeprecatedSession* session, const void* graph_def, size_t length, TF_Status* status);
void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, const char** feeds, TF_Tensor** inputs,
            int num_feeds, const char** fetches, TF_Tensor** outputs, int num_fetches, const char** targets,
            int num_targets, TF_Buffer* run_metadata, TF_Status* status);
void TF_PRunSetup(TF_DeprecatedSession* session, const char** feeds, int num_feeds, const char** fetches,
                  int num_fetches, const char** targets, int num_targets, const char** handle, TF_Status* status);
void TF_PRun(TF_DeprecatedSession* session, const char* handle, const char** feeds, TF_Tensor** inputs, int num_feeds,
             const char** fetches, TF_Tensor** outputs, int num_fetches, const char** targets, int num_targets,
             TF_Status* status);
TF_DeviceList* TF_DeprecatedSessionListDevices(TF_DeprecatedSession* session, TF_Status* status);

// ---- Servers of a cluster

TF_Server* TF_NewServer(const void* server_def, size_t length, TF_Status* status);
void TF_ServerStart(TF_Server* server, TF_Status* status);
void TF_ServerStop(TF_Server* server, TF_Status* status);
// Waits until the server has stopped.
void TF_ServerJoin(TF_Server* server, TF_Status* status);
// What to give TF_SetTarget.
const char* TF_ServerTarget(TF_Server* server);
void TF_DeleteServer(TF_Server* server);

// ---- The process's ops, kernels and plug-ins

// A serialized OpList, and two serialized KernelLists.
TF_Buffer* TF_GetAllOpList(void);
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);
TF_Buffer* TF_GetRegisteredKernelsForOp(const char* op_type, TF_Status* status);

// Adds the ops of a library that is written against weft/plugin.h. They stay when the handle is deleted.
TF_Library* TF_LoadLibrary(const char* path, TF_Status* status);
// The library's serialized OpList, which belongs to the handle.
TF_Buffer TF_GetOpList(TF_Library* library);
void TF_DeleteLibraryHandle(TF_Library* library);
// TF_UNIMPLEMENTED: file systems are written in Go.
void TF_RegisterFilesystemPlugin(const char* path, TF_Status* status);

// What Print ops write goes to the listeners, once there is one, in place of standard error.
void TF_RegisterLogListener(void (*listener)(const char* text));

// For generators of bindings: an ApiDef for each op of an OpList. Put overrides some with ApiDefs in text format, and
// cannot follow a Get. Get returns a serialized ApiDef, or NULL if there is no such op.
TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status);
void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length, TF_Status* status);
TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* op_type, size_t length, TF_Status* status);
void TF_DeleteApiDefMap(TF_ApiDefMap* map);

WEFT_END_C

#endif
