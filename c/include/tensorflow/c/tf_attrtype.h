// The kinds of attributes.
#ifndef WEFT_TF_ATTRTYPE_H_
#define WEFT_TF_ATTRTYPE_H_

typedef enum TF_AttrType {
  TF_ATTR_STRING,
  TF_ATTR_INT,
  TF_ATTR_FLOAT,
  TF_ATTR_BOOL,
  TF_ATTR_TYPE,
  TF_ATTR_SHAPE,
  TF_ATTR_TENSOR,
  TF_ATTR_PLACEHOLDER,
  TF_ATTR_FUNC,
} TF_AttrType;

#endif
