// TF_TString, the element of a TF_STRING tensor, on little-endian machines.
//
// The two low bits of its first field say where its bytes are, and the rest of that field how many there are.
#ifndef WEFT_CTSTRING_H_
#define WEFT_CTSTRING_H_

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef enum TF_TString_Type {
  TF_TSTR_SMALL,   // inside the struct
  TF_TSTR_LARGE,   // in a block from malloc, which the string owns
  TF_TSTR_OFFSET,  // at a distance from the struct, as in a mapped file
  TF_TSTR_VIEW,    // in someone else's memory
  TF_TSTR_TYPE_MASK = 3,
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString_Small {
  uint8_t size;
  char str[TF_TString_SmallCapacity + 1];
} TF_TString_Small;

typedef struct TF_TString_Large {
  size_t size, cap;
  char* ptr;
} TF_TString_Large;

typedef struct TF_TString_Offset {
  uint32_t size, offset, count;
} TF_TString_Offset;

typedef struct TF_TString_View {
  size_t size;
  const char* ptr;
} TF_TString_View;

typedef struct TF_TString_Raw {
  uint8_t raw[24];
} TF_TString_Raw;

typedef struct TF_TString {
  union {
    TF_TString_Small smll;
    TF_TString_Large large;
    TF_TString_Offset offset;
    TF_TString_View view;
    TF_TString_Raw raw;
  } u;
} TF_TString;

// Makes raw memory an empty string. Every other function needs a string that has been through this.
static inline void TF_TString_Init(TF_TString* s) { memset(s, 0, sizeof *s); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString* s) {
  return (TF_TString_Type)(s->u.raw.raw[0] & TF_TSTR_TYPE_MASK);
}

static inline size_t TF_TString_GetSize(const TF_TString* s) {
  TF_TString_Type type = TF_TString_GetType(s);
  return (type == TF_TSTR_SMALL ? s->u.smll.size : type == TF_TSTR_OFFSET ? s->u.offset.size : s->u.view.size) >> 2;
}

// The size that s can take without allocating: 0 unless it owns its bytes.
static inline size_t TF_TString_GetCapacity(const TF_TString* s) {
  TF_TString_Type type = TF_TString_GetType(s);
  return type == TF_TSTR_SMALL ? (size_t)TF_TString_SmallCapacity : type == TF_TSTR_LARGE ? s->u.large.cap : 0;
}

// A NUL follows the bytes only if s owns them.
static inline const char* TF_TString_GetDataPointer(const TF_TString* s) {
  TF_TString_Type type = TF_TString_GetType(s);
  if (type == TF_TSTR_OFFSET) return (const char*)s + s->u.offset.offset;
  return type == TF_TSTR_SMALL ? s->u.smll.str : type == TF_TSTR_LARGE ? s->u.large.ptr : s->u.view.ptr;
}

// Frees the block of a large string, and leaves it empty.
static inline void TF_TString_Dealloc(TF_TString* s) {
  if (TF_TString_GetType(s) != TF_TSTR_LARGE) return;
  free(s->u.large.ptr);
  TF_TString_Init(s);
}

// Gives s storage of its own for capacity bytes, and the given size. It keeps as much of the contents as fits.
static inline char* weft_tstring_rehouse(TF_TString* s, size_t size, size_t capacity) {
  TF_TString fresh;
  size_t kept = TF_TString_GetSize(s) < size ? TF_TString_GetSize(s) : size;
  char* bytes;
  TF_TString_Init(&fresh);
  if (capacity <= TF_TString_SmallCapacity) {
    fresh.u.smll.size = (uint8_t)(size << 2);
    bytes = fresh.u.smll.str;
  } else {
    fresh.u.large.size = size << 2 | TF_TSTR_LARGE;
    fresh.u.large.cap = capacity | 15;  // with the NUL, a multiple of 16
    bytes = fresh.u.large.ptr = (char*)malloc(fresh.u.large.cap + 1);
    if (!bytes) abort();
  }
  if (kept) memcpy(bytes, TF_TString_GetDataPointer(s), kept);
  bytes[size] = 0;
  TF_TString_Dealloc(s);
  *s = fresh;
  return (char*)TF_TString_GetDataPointer(s);
}

// Makes s own size bytes, and returns them. Those past the old size are arbitrary.
static inline char* TF_TString_ResizeUninitialized(TF_TString* s, size_t size) {
  size_t capacity = TF_TString_GetCapacity(s);
  if (size <= TF_TString_SmallCapacity || size > capacity) return weft_tstring_rehouse(s, size, size);
  if (size < TF_TString_GetSize(s) && size < capacity / 2) return weft_tstring_rehouse(s, size, capacity / 2);
  s->u.large.size = size << 2 | TF_TSTR_LARGE;
  s->u.large.ptr[size] = 0;
  return s->u.large.ptr;
}

// As above, but new bytes are set to fill.
static inline char* TF_TString_Resize(TF_TString* s, size_t size, char fill) {
  size_t old = TF_TString_GetSize(s);
  char* bytes = TF_TString_ResizeUninitialized(s, size);
  if (size > old) memset(bytes + old, fill, size - old);
  return bytes;
}

// Copies the bytes first, unless s owns them.
static inline char* TF_TString_GetMutableDataPointer(TF_TString* s) {
  if (TF_TString_GetCapacity(s)) return (char*)TF_TString_GetDataPointer(s);
  return TF_TString_ResizeUninitialized(s, TF_TString_GetSize(s));
}

static inline void TF_TString_Reserve(TF_TString* s, size_t capacity) {
  size_t size = TF_TString_GetSize(s);
  if (capacity <= TF_TString_SmallCapacity || capacity <= TF_TString_GetCapacity(s)) return;
  weft_tstring_rehouse(s, size, capacity > size ? capacity : size);
}

// Reserves at least double, so that appending stays linear.
static inline void TF_TString_ReserveAmortized(TF_TString* s, size_t capacity) {
  size_t old = TF_TString_GetCapacity(s);
  if (capacity > old) TF_TString_Reserve(s, capacity > 2 * old ? capacity : 2 * old);
}

static inline void TF_TString_Copy(TF_TString* s, const char* data, size_t size) {
  char* bytes = TF_TString_ResizeUninitialized(s, size);
  if (size) memcpy(bytes, data, size);
}

// Makes s refer to data, which must outlive it.
static inline void TF_TString_AssignView(TF_TString* s, const char* data, size_t size) {
  TF_TString_Dealloc(s);
  s->u.view.size = size << 2 | TF_TSTR_VIEW;
  s->u.view.ptr = data;
}

static inline void TF_TString_AppendN(TF_TString* s, const char* data, size_t size) {
  size_t old = TF_TString_GetSize(s);
  if (!size) return;
  TF_TString_ReserveAmortized(s, old + size);
  memcpy(TF_TString_ResizeUninitialized(s, old + size) + old, data, size);
}

static inline void TF_TString_Append(TF_TString* s, const TF_TString* tail) {
  TF_TString_ReserveAmortized(s, TF_TString_GetSize(s) + TF_TString_GetSize(tail));  // tail may be s itself
  TF_TString_AppendN(s, TF_TString_GetDataPointer(tail), TF_TString_GetSize(tail));
}

// Copies the bytes that from owns, and makes a view of any others.
static inline void TF_TString_Assign(TF_TString* s, const TF_TString* from) {
  if (s == from) return;
  (TF_TString_GetCapacity(from) ? TF_TString_Copy : TF_TString_AssignView)(s, TF_TString_GetDataPointer(from),
                                                                           TF_TString_GetSize(from));
}

// As TF_TString_Assign, but takes over the block of a large string, which is left empty.
static inline void TF_TString_Move(TF_TString* s, TF_TString* from) {
  if (s == from || TF_TString_GetType(from) != TF_TSTR_LARGE) {
    TF_TString_Assign(s, from);
    return;
  }
  TF_TString_Dealloc(s);
  *s = *from;
  TF_TString_Init(from);
}

#endif
