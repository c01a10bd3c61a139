// A plug-in with two ops: cc -shared -fPIC -I c/include -o ops.so plugin/testdata/ops.c
#include <stdio.h>
#include <string.h>

#include "tensorflow/c/tf_status.h"
#include "weft/plugin.h"

#define NAMES(...) ((const char* const[]){__VA_ARGS__, NULL})

static int64_t count(const WeftTensor* t) {
  int64_t n = 1;
  for (int i = 0; i < t->rank; i++) n *= t->dims[i];
  return n;
}

// Scale multiplies x by factor.
static int32_t scale_shape(WeftCall* c) {
  c->outputs[0].rank = c->inputs[0].rank;
  memcpy(c->outputs[0].dims, c->inputs[0].dims, sizeof c->outputs[0].dims);
  return TF_OK;
}

static int32_t scale(WeftCall* c) {
  const float* x = c->inputs[0].data;
  float *y = c->outputs[0].data, factor = c->attrs[0].floats[0];
  for (int64_t i = 0, n = count(c->inputs); i < n; i++) y[i] = factor * x[i];
  return TF_OK;
}

// Without drops some values from a vector, so the size of its result depends on the data.
static int64_t sift(const WeftCall* c, int32_t* kept) {
  const int32_t* x = c->inputs[0].data;
  const WeftAttr* values = &c->attrs[0];
  int64_t n = 0;
  for (int64_t i = 0; i < c->inputs[0].dims[0]; i++) {
    int64_t j = 0;
    while (j < values->count && values->ints[j] != x[i]) j++;
    if (j < values->count) continue;
    if (kept) kept[n] = x[i];
    n++;
  }
  return n;
}

static int32_t without_shape(WeftCall* c) {
  if (c->inputs[0].rank != 1) {
    snprintf(c->error, sizeof c->error, "%s must be a vector", c->attrs[1].string);
    return TF_INVALID_ARGUMENT;
  }
  c->outputs[0].rank = 1;
  c->outputs[0].dims[0] = c->inputs[0].data ? sift(c, NULL) : -1;
  return TF_OK;
}

static int32_t without(WeftCall* c) {
  sift(c, c->outputs[0].data);
  return TF_OK;
}

static const WeftOp ops[] = {
    {"Scale", NAMES("x: float"), NAMES("y: float"), NAMES("factor: float = 2"), 0, scale_shape, scale},
    {"Without", NAMES("x: int32"), NAMES("y: int32"), NAMES("values: list(int)", "label: string = 'x'"), 0,
     without_shape, without},
};

const WeftPlugin weft_plugin = {WEFT_PLUGIN_VERSION, sizeof ops / sizeof *ops, ops};
