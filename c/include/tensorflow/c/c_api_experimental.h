// Those of TensorFlow's experimental functions that Weft has.
#ifndef WEFT_C_API_EXPERIMENTAL_H_
#define WEFT_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/eager/c_api.h"

WEFT_BEGIN_C

// Whether colocation with an operation that the GraphDef lacks is an error, as it is by default.
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions* options, unsigned char on);

// Operations that call the function stay, and fail to run until there is one of that name again.
void TF_GraphRemoveFunction(TF_Graph* graph, const char* name, TF_Status* status);

// TF_UNIMPLEMENTED: kernels for other devices are written in Go.
TF_Library* TF_LoadPluggableDeviceLibrary(const char* path, TF_Status* status);
void TF_DeletePluggableDeviceLibraryHandle(TF_Library* library);

WEFT_END_C

#endif
