// The outcome of a call. A function that takes a status overwrites it, on success too.
#ifndef WEFT_TF_STATUS_H_
#define WEFT_TF_STATUS_H_

#include "tensorflow/c/c_api_macros.h"

WEFT_BEGIN_C

typedef struct TSL_Status TF_Status;

typedef enum TF_Code {
  TF_OK,
  TF_CANCELLED,
  TF_UNKNOWN,
  TF_INVALID_ARGUMENT,
  TF_DEADLINE_EXCEEDED,
  TF_NOT_FOUND,
  TF_ALREADY_EXISTS,
  TF_PERMISSION_DENIED,
  TF_RESOURCE_EXHAUSTED,
  TF_FAILED_PRECONDITION,
  TF_ABORTED,
  TF_OUT_OF_RANGE,
  TF_UNIMPLEMENTED,
  TF_INTERNAL,
  TF_UNAVAILABLE,
  TF_DATA_LOSS,
  TF_UNAUTHENTICATED,
} TF_Code;

typedef void (*TF_PayloadVisitor)(const char* key, const char* value, void* capture);

// A new status is TF_OK.
TF_Status* TF_NewStatus(void);
void TF_DeleteStatus(TF_Status* status);

// Copies message, which TF_OK ignores, and drops any payloads.
void TF_SetStatus(TF_Status* status, TF_Code code, const char* message);
// Sets the code that suits a value of errno, with the message "context; reason".
void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context);

TF_Code TF_GetCode(const TF_Status* status);
// Empty for TF_OK. Valid until the status is next set.
const char* TF_Message(const TF_Status* status);

// Attaches a copy of value to an error, in place of any under the same key. It does nothing to TF_OK.
void TF_SetPayload(TF_Status* status, const char* key, const char* value);
void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visit, void* capture);

WEFT_END_C

#endif
