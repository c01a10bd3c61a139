// Definitions that all of Weft's C headers share.
#ifndef WEFT_C_API_MACROS_H_
#define WEFT_C_API_MACROS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TF_CAPI_EXPORT __attribute__((visibility("default")))
#define TF_Bool unsigned char

// The size of a struct up to and including one of its members.
#define TF_OFFSET_OF_END(type, member) (offsetof(type, member) + sizeof(((type*)0)->member))

#ifdef __cplusplus
#define WEFT_BEGIN_C extern "C" {
#define WEFT_END_C }
#else
#define WEFT_BEGIN_C
#define WEFT_END_C
#endif

#endif
