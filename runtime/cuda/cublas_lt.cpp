#include "cuda/cublas_lt.h"

#include <dlfcn.h>

#include <string>

#include "ad/error.h"

namespace ad::detail::cuda {
namespace {

void* loaded(void* handle) {
  if (handle == nullptr) throw Error(std::string("matmul: cannot load cuBLASLt: ") + dlerror());
  return handle;
}

CublasLt load() {
  const std::string file = "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* library = dlopen(file.c_str(), RTLD_LAZY);
  if (library == nullptr) library = loaded(dlopen((AD_CUBLAS_LT_FOLDER "/" + file).c_str(), RTLD_LAZY));
  CublasLt functions{};
#define AD_LOOK_UP(name) \
  functions.name = reinterpret_cast<decltype(functions.name)>(loaded(dlsym(library, "cublasLt" #name)));
  AD_CUBLAS_LT_FUNCTIONS(AD_LOOK_UP)
#undef AD_LOOK_UP
  return functions;
}

}  // namespace

const CublasLt& cublas_lt() {
  static const CublasLt functions = load();
  return functions;
}

}  // namespace ad::detail::cuda
