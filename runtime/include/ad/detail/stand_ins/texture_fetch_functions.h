// Clang 19 includes this header of the CUDA Toolkit, which version 13 no longer has.
