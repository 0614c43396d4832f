// Collectives on GPUs. NCCL is loaded when the first one runs, and works on a stream of its own.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "cuda/context.h"
#include "distributed/world.h"
#include "tensor/body.h"
#include "tensor/errors.h"

#if __has_include(<nccl.h>)
#include <nccl.h>
#define AD_WITH_NCCL
#endif

namespace ad::detail::distributed {
namespace {

using cuda::check;

class NcclLink final : public GpuLink {
 public:
  void choose_gpu(int local_rank) override {
    int count = 0;
    check("Job", cudaGetDeviceCount(&count));
    check("Job", cudaSetDevice(local_rank % count));
  }

  void wait(void* event) override {
    cudaStreamWaitEvent(cuda::context().stream, static_cast<cudaEvent_t>(event));
  }
  [[nodiscard]] void* stream() const override { return cuda::context().stream; }

#ifdef AD_WITH_NCCL
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define AD_NCCL(function, ...) require(reinterpret_cast<decltype(&function)>(find(#function))(__VA_ARGS__))

  std::shared_ptr<void> start(Collective collective, const Tensor& from, const Tensor& to,
                              const Transport& place,
                              const std::function<void(std::vector<std::int64_t>&)>& share) override {
    if (communicator_ == nullptr) connect(place, share);
    constexpr std::array kTypes = {ncclUint8,    ncclInt32,   ncclInt64,  ncclFloat16,
                                   ncclBfloat16, ncclFloat32, ncclFloat64};
    const ncclDataType_t type = kTypes.at(static_cast<std::size_t>(from.dtype()));
    const auto count = static_cast<std::size_t>(std::min(from.numel(), to.numel()));
    cudaEvent_t event = nullptr;
    check(Scope::name(), cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    std::shared_ptr<void> owned(event, cudaEventDestroy);
    check(Scope::name(), cudaEventRecord(event, cuda::context().stream));
    check(Scope::name(), cudaStreamWaitEvent(stream_, event));
    if (collective == Collective::kAllReduce)
      AD_NCCL(ncclAllReduce, data_of(from), data_of(to), count, type, ncclSum, communicator_, stream_);
    if (collective == Collective::kAllGather)
      AD_NCCL(ncclAllGather, data_of(from), data_of(to), count, type, communicator_, stream_);
    if (collective == Collective::kReduceScatter)
      AD_NCCL(ncclReduceScatter, data_of(from), data_of(to), count, type, ncclSum, communicator_, stream_);
    check(Scope::name(), cudaEventRecord(event, stream_));
    return owned;
  }

  void close() override {
    if (communicator_ == nullptr) return;
    cudaStreamSynchronize(stream_);
    reinterpret_cast<decltype(&ncclCommDestroy)>(find("ncclCommDestroy"))(
        std::exchange(communicator_, nullptr));
    cudaStreamDestroy(stream_);
  }

 private:
  static void* find(const char* name) {
    static void* const library = [] {
      void* found = dlopen("libnccl.so.2", RTLD_NOW);
      return found != nullptr ? found : dlopen(AD_CUBLAS_LT_FOLDER "/libnccl.so.2", RTLD_NOW);
    }();
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) fail({"cannot load libnccl.so.2; put its folder into LD_LIBRARY_PATH"});
    return function;
  }

  static void require(ncclResult_t result) {
    if (result != ncclSuccess)
      fail({"NCCL: ", reinterpret_cast<decltype(&ncclGetErrorString)>(find("ncclGetErrorString"))(result),
            ". Each rank needs a GPU of its own"});
  }

  void connect(const Transport& place, const std::function<void(std::vector<std::int64_t>&)>& share) {
    ncclUniqueId id{};
    if (place.rank == 0) AD_NCCL(ncclGetUniqueId, &id);
    std::vector<std::int64_t> numbers(sizeof(id) / sizeof(std::int64_t));
    std::memcpy(numbers.data(), &id, sizeof(id));
    share(numbers);
    std::memcpy(&id, numbers.data(), sizeof(id));
    check(Scope::name(), cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    AD_NCCL(ncclCommInitRank, &communicator_, place.size, id, place.rank);
  }

  ncclComm_t communicator_ = nullptr;
  cudaStream_t stream_ = nullptr;
#else
  std::shared_ptr<void> start(Collective, const Tensor&, const Tensor&, const Transport&,
                              const std::function<void(std::vector<std::int64_t>&)>&) override {
    fail({"the runtime was built without nccl.h"});
  }

  void close() override {}
#endif
};

}  // namespace

GpuLink& nccl_link() {
  static NcclLink link;
  return link;
}

}  // namespace ad::detail::distributed
