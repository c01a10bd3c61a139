// Bytes that pass in or out of the library, most often a serialized protocol buffer.
#ifndef WEFT_TF_BUFFER_H_
#define WEFT_TF_BUFFER_H_

#include "tensorflow/c/c_api_macros.h"

WEFT_BEGIN_C

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  // TF_DeleteBuffer calls this, unless it is NULL.
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

// An empty buffer. Functions that fill a buffer refuse one that has data.
TF_Buffer* TF_NewBuffer(void);
// A buffer that owns a copy of data.
TF_Buffer* TF_NewBufferFromString(const void* data, size_t length);
void TF_DeleteBuffer(TF_Buffer* buffer);
// Returns *buffer, for languages that cannot follow a pointer.
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

WEFT_END_C

#endif
