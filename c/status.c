#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>

#include "bridge.h"

struct weft_payload {
  char *key, *value;
  struct weft_payload* next;
};

TF_Status* TF_NewStatus(void) { return calloc(1, sizeof(TF_Status)); }

void TF_DeleteStatus(TF_Status* status) {
  TF_SetStatus(status, TF_OK, NULL);
  free(status);
}

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  if (!status) return;
  char* copy = code != TF_OK && message ? strdup(message) : NULL;  // message may be the status's own
  while (status->payloads) {
    struct weft_payload* payload = status->payloads;
    status->payloads = payload->next;
    free(payload->key);
    free(payload->value);
    free(payload);
  }
  free(status->message);
  status->code = code;
  status->message = copy;
}

TF_Code TF_GetCode(const TF_Status* status) { return status->code; }

const char* TF_Message(const TF_Status* status) { return status->message ? status->message : ""; }

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status->code == TF_OK) return;
  struct weft_payload** link = &status->payloads;
  while (*link && strcmp((*link)->key, key)) link = &(*link)->next;
  if (!*link) {
    if (!(*link = calloc(1, sizeof **link))) return;
    (*link)->key = strdup(key);
  }
  char* copy = strdup(value);
  free((*link)->value);
  (*link)->value = copy;
}

void TF_ForEachPayload(const TF_Status* status, TF_PayloadVisitor visit, void* capture) {
  for (struct weft_payload* p = status->payloads; p; p = p->next) visit(p->key, p->value, capture);
}

static TF_Code code_of_errno(int number) {
  // Each row ends at its first zero.
  static const int numbers[][16] = {
      [TF_INVALID_ARGUMENT] = {E2BIG, EDESTADDRREQ, EDOM, EFAULT, EILSEQ, EINVAL, ENAMETOOLONG, ENOPROTOOPT, ENOSTR,
                               ENOTSOCK, ENOTTY, EPROTOTYPE, ESPIPE},
      [TF_DEADLINE_EXCEEDED] = {ETIME, ETIMEDOUT},
      [TF_NOT_FOUND] = {ENODEV, ENOENT, ENXIO, ESRCH},
      [TF_ALREADY_EXISTS] = {EADDRNOTAVAIL, EALREADY, EEXIST},
      [TF_PERMISSION_DENIED] = {EACCES, EPERM, EROFS},
      [TF_FAILED_PRECONDITION] = {EADDRINUSE, EBADF, EBUSY, ECHILD, EISCONN, EISDIR, ENOTBLK, ENOTCONN, ENOTDIR,
                                  ENOTEMPTY, EPIPE, ESHUTDOWN, ETXTBSY},
      [TF_RESOURCE_EXHAUSTED] = {EDQUOT, EMFILE, EMLINK, ENFILE, ENOBUFS, ENODATA, ENOMEM, ENOSPC, ENOSR, EUSERS},
      [TF_OUT_OF_RANGE] = {EFBIG, EOVERFLOW, ERANGE},
      [TF_UNIMPLEMENTED] = {EAFNOSUPPORT, ENOSYS, ENOTSUP, EPFNOSUPPORT, EPROTONOSUPPORT, ESOCKTNOSUPPORT, EXDEV},
      [TF_UNAVAILABLE] = {EAGAIN, ECONNABORTED, ECONNREFUSED, ECONNRESET, EHOSTDOWN, EHOSTUNREACH, EINTR, ENETDOWN,
                          ENETRESET, ENETUNREACH, ENOLCK, ENOLINK,
#ifdef ENONET
                          ENONET
#endif
      },
      [TF_ABORTED] = {EDEADLK, ESTALE},
      [TF_CANCELLED] = {ECANCELED},
  };
  for (size_t code = 0; code < sizeof numbers / sizeof *numbers; code++) {
    for (const int* n = numbers[code]; *n; n++) {
      if (*n == number) return code;
    }
  }
  return number ? TF_UNKNOWN : TF_OK;
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  char* message;
  if (asprintf(&message, "%s; %s", context, strerror(error_number)) < 0) message = NULL;
  TF_SetStatus(status, code_of_errno(error_number), message);
  free(message);
}
