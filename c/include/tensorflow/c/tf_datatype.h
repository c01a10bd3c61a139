// The types of tensors' elements.
#ifndef WEFT_TF_DATATYPE_H_
#define WEFT_TF_DATATYPE_H_

#include "tensorflow/c/c_api_macros.h"

WEFT_BEGIN_C

typedef enum TF_DataType {
  TF_FLOAT = 1,
  TF_DOUBLE,
  TF_INT32,
  TF_UINT8,
  TF_INT16,
  TF_INT8,
  TF_STRING,
  TF_COMPLEX64,
  TF_COMPLEX = TF_COMPLEX64,
  TF_INT64,
  TF_BOOL,
  TF_QINT8,
  TF_QUINT8,
  TF_QINT32,
  TF_BFLOAT16,
  TF_QINT16,
  TF_QUINT16,
  TF_UINT16,
  TF_COMPLEX128,
  TF_HALF,
  TF_RESOURCE,
  TF_VARIANT,
  TF_UINT32,
  TF_UINT64,
  TF_FLOAT8_E5M2,
  TF_FLOAT8_E4M3FN,
  TF_FLOAT8_E4M3FNUZ,
  TF_FLOAT8_E4M3B11FNUZ,
  TF_FLOAT8_E5M2FNUZ,
  TF_INT4,
  TF_UINT4,
} TF_DataType;

// The bytes of one element, or 0 for strings, resources, variants and numbers that name no type.
size_t TF_DataTypeSize(TF_DataType dtype);

WEFT_END_C

#endif
