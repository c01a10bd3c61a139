// Those of TensorFlow's experimental eager functions that Weft has.
#ifndef WEFT_EAGER_C_API_EXPERIMENTAL_H_
#define WEFT_EAGER_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/eager/c_api.h"

WEFT_BEGIN_C

// Sets an attribute of any kind from a serialized AttrValue.
void TFE_OpSetAttrValueProto(const TFE_Op* op, const char* name, const void* proto, size_t length, TF_Status* status);

WEFT_END_C

#endif
