// Times a SavedModel on whichever library it is linked with.
//
// usage: timer MODEL SECONDS OUTPUT_OP [INPUT_OP DIM,DIM,...]...
//
// The first line that it prints is the first result; compare.py times its arrival. Each further line is the
// nanoseconds of one run, and the last is the process's peak memory in kilobytes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tensorflow/c/c_api.h"

#define MAX_INPUTS 8
#define MAX_RUNS 100000

static TF_Status* status;

static void require_ok(void) {
  if (TF_GetCode(status) == TF_OK) return;
  fprintf(stderr, "%s\n", TF_Message(status));
  exit(1);
}

static long long nanoseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

// Makes floats in [0, 1), integers in [0, 100), or short strings. They are the same in every process.
static TF_Tensor* random_tensor(TF_DataType type, char* sizes) {
  int64_t dims[8], count = 1;
  int rank = 0;
  for (char* size = strtok(sizes, ","); size; size = strtok(NULL, ",")) count *= dims[rank++] = atoll(size);
  TF_Tensor* tensor = TF_AllocateTensor(type, dims, rank, count * (type == TF_STRING ? sizeof(TF_TString) : 4));
  void* data = TF_TensorData(tensor);
  for (int64_t i = 0; i < count; i++) {
    if (type == TF_FLOAT) {
      ((float*)data)[i] = rand() / (RAND_MAX + 1.0);
    } else if (type == TF_INT32) {
      ((int32_t*)data)[i] = rand() % 100;
    } else {
      char text[16];
      TF_StringInit((TF_TString*)data + i);
      TF_StringCopy((TF_TString*)data + i, text, sprintf(text, "u%d", rand()));
    }
  }
  return tensor;
}

static void print_result(TF_Tensor* result) {
  const float* values = TF_TensorData(result);
  int64_t count = TF_TensorElementCount(result);
  for (int64_t i = 0; i < count; i += 1 + count / 200) printf("%g ", values[i]);
  puts("");
  fflush(stdout);
}

static void print_peak_memory(void) {
  FILE* file = fopen("/proc/self/status", "r");
  for (char line[256]; fgets(line, sizeof line, file);) {
    if (!strncmp(line, "VmHWM:", 6)) printf("%ld\n", atol(line + 6));
  }
  fclose(file);
}

int main(int argc, char** argv) {
  const char* tag = "serve";
  status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = TF_LoadSessionFromSavedModel(TF_NewSessionOptions(), NULL, argv[1], &tag, 1, graph, NULL, status);
  require_ok();
  TF_Output output = {TF_GraphOperationByName(graph, argv[3]), 0}, inputs[MAX_INPUTS];
  TF_Tensor *values[MAX_INPUTS], *result;
  int count = (argc - 4) / 2;
  for (int i = 0; i < count; i++) {
    inputs[i] = (TF_Output){TF_GraphOperationByName(graph, argv[4 + 2 * i]), 0};
    values[i] = random_tensor(TF_OperationOutputType(inputs[i]), argv[5 + 2 * i]);
  }

  static long long times[MAX_RUNS];
  int runs = 0;
  for (long long end = 0; runs < 20 || (runs < MAX_RUNS && nanoseconds() < end); runs++) {
    long long start = nanoseconds();
    TF_SessionRun(session, NULL, inputs, values, count, &output, &result, 1, NULL, 0, NULL, status);
    require_ok();
    if (runs == 0) {
      print_result(result);
      end = nanoseconds() + atof(argv[2]) * 1e9;
    }
    TF_DeleteTensor(result);
    times[runs] = nanoseconds() - start;
  }
  for (int i = 5; i < runs; i++) printf("%lld\n", times[i]);  // The first few warm up.
  print_peak_memory();
}
