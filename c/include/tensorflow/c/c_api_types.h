// The types of c_api.h.
#ifndef WEFT_C_API_TYPES_H_
#define WEFT_C_API_TYPES_H_

#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_tstring.h"

typedef struct TF_ApiDefMap TF_ApiDefMap;
typedef struct TF_DeprecatedSession TF_DeprecatedSession;
typedef struct TF_DeviceList TF_DeviceList;
typedef struct TF_Function TF_Function;
typedef struct TF_FunctionOptions TF_FunctionOptions;
typedef struct TF_Graph TF_Graph;
typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;
typedef struct TF_Library TF_Library;
typedef struct TF_Operation TF_Operation;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_Server TF_Server;
typedef struct TF_Session TF_Session;
typedef struct TF_SessionOptions TF_SessionOptions;

typedef struct TF_StringView {
  const char* data;
  size_t len;
} TF_StringView;

// One input of an operation.
typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

// One output of an operation.
typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

// What a caller needs to make room for an attribute's value.
typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;  // -1 unless is_list
  TF_AttrType type;
  // The bytes of all the strings, or the dimensions of all the shapes. It is -1 for other kinds, and for one shape of
  // unknown rank.
  int64_t total_size;
} TF_AttrMetadata;

// A loop under construction. The caller builds in the two graphs, and sets cond_output, body_outputs and name.
typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph* const cond_graph;
  const TF_Output* const cond_inputs;
  TF_Output cond_output;  // a scalar TF_BOOL
  TF_Graph* const body_graph;
  const TF_Output* const body_inputs;
  TF_Output* const body_outputs;
  const char* name;  // the prefix of the loop's operations
} TF_WhileParams;

#endif
