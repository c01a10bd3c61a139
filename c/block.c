// A fresh mapping costs a page fault every 4 KiB, which for a large result is more than copying it. So the last few
// large blocks that were freed are kept for the next run, and new ones ask for huge pages.
#include <pthread.h>
#include <sys/mman.h>

#include "bridge.h"

enum { kLarge = 128 << 10, kHugePage = 2 << 20, kMaxSpare = 64 << 20, kSpares = 8 };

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

static void* fresh_block(size_t size) {
  void* block;
  if (size < kHugePage) return malloc(size);
  if (posix_memalign(&block, kHugePage, size)) return NULL;
#ifdef MADV_HUGEPAGE
  madvise(block, size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return block;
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
  return found.block ? found.block : fresh_block(*size);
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
