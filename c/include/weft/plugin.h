// The interface of a plug-in: a shared library that adds ops to Weft.
//
// A plug-in defines the variable weft_plugin, and links against nothing of Weft's. TF_LoadLibrary loads it from C, and
// the Go package plugin from Go. It stays loaded until the process ends.
#ifndef WEFT_PLUGIN_H_
#define WEFT_PLUGIN_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WEFT_PLUGIN_VERSION = 1, WEFT_MAX_RANK = 16, WEFT_ERROR_SIZE = 256 };

// Numbers or booleans in row-major order. dtype is a TF_DataType.
typedef struct WeftTensor {
  int32_t dtype;
  int32_t rank;
  int64_t dims[WEFT_MAX_RANK];
  void* data;
} WeftTensor;

// An attribute's value: count floats, count bytes of a string with a NUL after them, or count ints, which also stand
// for bools and types. A list is the same as one value, with another count.
typedef struct WeftAttr {
  int64_t count;
  const int64_t* ints;
  const float* floats;
  const char* string;
} WeftAttr;

// One call of an op's function. Nothing in it is valid after the function returns.
typedef struct WeftCall {
  int32_t num_inputs, num_outputs;  // tensors, so a list counts for its length
  const WeftTensor* inputs;         // read-only, data included
  WeftTensor* outputs;
  const WeftAttr* attrs;        // in the order of WeftOp.attrs, defaults filled in
  char error[WEFT_ERROR_SIZE];  // for the message of a failure
} WeftCall;

// Returns 0, or the TF_Code of a failure. It is called on many threads at once.
typedef int32_t (*WeftFunction)(WeftCall* call);

typedef struct WeftOp {
  const char* name;  // in CamelCase
  // The signature, as lists that end with NULL: "x: T", "values: N * float"; "T: {float, double}", "scale: float = 1".
  // Attributes may be strings, or ints, floats, bools and types and lists of those.
  const char* const* inputs;
  const char* const* outputs;
  const char* const* attrs;
  // Not zero if the op has effects, or results that depend on more than its inputs.
  int32_t stateful;
  // Checks the inputs, and sets the rank and dims of each output. It runs before each compute. It also runs while a
  // graph is built, if the inputs' ranks are known: then their data is NULL, and -1 is a size or rank that is unknown.
  WeftFunction shape;
  // Fills the data of the outputs, which is allocated but not zeroed.
  WeftFunction compute;
} WeftOp;

typedef struct WeftPlugin {
  int32_t version;  // WEFT_PLUGIN_VERSION
  int32_t num_ops;
  const WeftOp* ops;
} WeftPlugin;

__attribute__((visibility("default"))) extern const WeftPlugin weft_plugin;

#ifdef __cplusplus
}
#endif

#endif
