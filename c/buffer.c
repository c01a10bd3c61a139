#include "bridge.h"

// A buffer's block is not recycled: it is most likely a model, which is read once.
static void free_data(void* data, size_t length) {
  (void)length;
  free(data);
}

void* weft_buffer_reserve(TF_Buffer* buffer, size_t length) {
  size_t size = length ? length : 1;
  void* data = weft_block_new(&size);
  if (data) *buffer = (TF_Buffer){data, length, free_data};
  return data;
}

TF_Buffer* TF_NewBuffer(void) { return calloc(1, sizeof(TF_Buffer)); }

TF_Buffer* TF_NewBufferFromString(const void* data, size_t length) {
  TF_Buffer* buffer = TF_NewBuffer();
  if (!buffer || !weft_buffer_reserve(buffer, length)) {
    free(buffer);
    return NULL;
  }
  if (length) memcpy((void*)buffer->data, data, length);
  return buffer;
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer && buffer->data_deallocator) buffer->data_deallocator((void*)buffer->data, buffer->length);
  free(buffer);
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }
