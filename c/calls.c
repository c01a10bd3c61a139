#include "bridge.h"

void weft_call_listener(void (*listener)(const char*), const char* text) { listener(text); }

int32_t weft_call_plugin(void* function, void* argument) { return ((int32_t(*)(void*))function)(argument); }
