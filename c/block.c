// A fresh mapping costs a page fault every 4 KiB, which for a large result is more than copying it. So the last few
// large blocks that were freed are kept for the next run.
#include <pthread.h>

#include "bridge.h"

enum { kLarge = 128 << 10, kMaxSpare = 64 << 20, kSpares = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct spare {
  void* block;
  size_t size;
} spares[kSpares];  // oldest first
static int num_spares;
static size_t spare_bytes;

static struct spare take_spare(int i) {
  struct spare taken = spares[i];
  memmove(&spares[i], &spares[i + 1], (--num_spares - i) * sizeof *spares);
  spare_bytes -= taken.size;
  return taken;
}

void* weft_block_new(size_t* size) {
  if (*size < kLarge) return malloc(*size);
  struct spare found = {NULL, *size};
  pthread_mutex_lock(&lock);
  for (int i = num_spares - 1; i >= 0 && !found.block; i--) {
    if (spares[i].size >= *size && spares[i].size / 2 <= *size) found = take_spare(i);
  }
  pthread_mutex_unlock(&lock);
  *size = found.size;
  return found.block ? found.block : malloc(*size);
}

void weft_block_free(void* block, size_t size) {
  if (size < kLarge || size > kMaxSpare) {
    free(block);
    return;
  }
  pthread_mutex_lock(&lock);
  while (num_spares == kSpares || spare_bytes + size > kMaxSpare) free(take_spare(0).block);
  spares[num_spares++] = (struct spare){block, size};
  spare_bytes += size;
  pthread_mutex_unlock(&lock);
}
