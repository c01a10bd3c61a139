// TF_TString's functions as symbols of the library, for languages that cannot use the inline ones.
#ifndef WEFT_TF_TSTRING_H_
#define WEFT_TF_TSTRING_H_

#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/core/platform/ctstring.h"

WEFT_BEGIN_C

void TF_StringInit(TF_TString* s);
void TF_StringCopy(TF_TString* s, const char* data, size_t size);
void TF_StringAssignView(TF_TString* s, const char* data, size_t size);
const char* TF_StringGetDataPointer(const TF_TString* s);
TF_TString_Type TF_StringGetType(const TF_TString* s);
size_t TF_StringGetSize(const TF_TString* s);
size_t TF_StringGetCapacity(const TF_TString* s);
void TF_StringDealloc(TF_TString* s);

WEFT_END_C

#endif
