// Stands for a C++ plug-in of TensorFlow's: it needs one of the symbols that REGISTER_OP does.
void* _ZN10tensorflow10OpRegistry6GlobalEv(void);

__attribute__((constructor)) static void register_ops(void) { _ZN10tensorflow10OpRegistry6GlobalEv(); }
