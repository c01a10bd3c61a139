// Threads share a session and an eager context, while the graph grows and the caches overflow.
#include <pthread.h>

#include "tensorflow/c/eager/c_api.h"
#include "transcript.h"

enum { kThreads = 8, kRounds = 3000, kAdditions = 200 };

static TF_Graph* g;
static TF_Session* session;
static TFE_Context* context;
static TF_Output x;

// Returns the element of a scalar, which it deletes.
static int take(TF_Tensor* t) {
  int value = t ? *(int32_t*)TF_TensorData(t) : -1;
  TF_DeleteTensor(t);
  return value;
}

static int negate_eagerly(TF_Tensor* value, int variation, TF_Status* s) {
  TFE_TensorHandle *in = TFE_NewTensorHandle(value, s), *out = NULL;
  TFE_Op* op = TFE_NewOp(context, "Neg", s);
  TFE_OpAddInput(op, in, s);
  TFE_OpSetAttrInt(op, "_variation", variation);
  TFE_Execute(op, &out, &(int){1}, s);
  int result = take(TFE_TensorHandleResolve(out, s));
  TFE_DeleteOp(op);
  TFE_DeleteTensorHandle(in);
  TFE_DeleteTensorHandle(out);
  return result;
}

static void* work(void* arg) {
  intptr_t thread = (intptr_t)arg, wrong = 0;
  TF_Status* s = TF_NewStatus();
  TF_Output y = {0};
  for (int i = 0; i < kRounds; i++) {
    if (i < kAdditions) {
      char name[32];
      snprintf(name, sizeof name, "y_%d_%d", (int)thread, i);
      y.oper = TF_FinishOperation(begin(g, "Add", name, OUTPUTS(x, x)), s);
    }
    int value = thread * kRounds + i + 2;
    TF_Tensor *in = INT(value), *out;
    TF_SessionRun(session, NULL, &x, &in, 1, &y, &out, 1, NONE, NULL, s);
    wrong += take(out) != 2 * value;
    wrong += negate_eagerly(in, i < kAdditions ? value : 0, s) != -value;
    TF_DeleteTensor(in);
  }
  TF_DeleteStatus(s);
  return (void*)wrong;
}

int main(void) {
  g = TF_NewGraph();
  x = placeholder(g, "x", TF_INT32);
  session = open_session(g);
  context = TFE_NewContext(TFE_NewContextOptions(), status);
  pthread_t threads[kThreads];
  intptr_t wrong = 0;
  for (intptr_t i = 0; i < kThreads; i++) pthread_create(&threads[i], NULL, work, (void*)i);
  for (int i = 0; i < kThreads; i++) {
    void* count;
    pthread_join(threads[i], &count);
    wrong += (intptr_t)count;
  }
  printf("wrong results: %ld\n", (long)wrong);
  TFE_DeleteContext(context);
  TF_DeleteSession(session, status);
  TF_DeleteGraph(g);
}
