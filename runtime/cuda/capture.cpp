// Captures the runtime's stream as a CUDA graph.
#include "cuda/context.h"
#include "cuda/fused_kernels.h"

namespace ad::detail::cuda {
namespace {

class CudaCapture final : public Capture {
 public:
  explicit CudaCapture(DeviceMemory& memory) : memory_(memory), pool_(memory.new_pool()) {}
  CudaCapture(const CudaCapture&) = delete;
  CudaCapture& operator=(const CudaCapture&) = delete;
  ~CudaCapture() override {
    drop_graph();
    memory_.retire(pool_);
  }

  void begin() override {
    // The blocks of the step's first run would otherwise lie beside those of the graph.
    if (graph_ == nullptr) memory_.trim();
    drop_graph();
    check("StepGraph", cudaStreamBeginCapture(context().stream, cudaStreamCaptureModeRelaxed));
    memory_.use(pool_);
  }

  void end() override {
    memory_.use(nullptr);
    cudaGraph_t captured = nullptr;
    check("StepGraph", cudaStreamEndCapture(context().stream, &captured));
    const cudaError_t status = cudaGraphInstantiateWithFlags(&graph_, captured, 0);
    cudaGraphDestroy(captured);
    check("StepGraph", status);
  }

  void abandon() noexcept override {
    memory_.use(nullptr);
    cudaGraph_t captured = nullptr;
    if (cudaStreamEndCapture(stream_, &captured) == cudaSuccess) cudaGraphDestroy(captured);
    cudaGetLastError();
  }

  void launch() override { check("StepGraph", cudaGraphLaunch(graph_, stream_)); }

 private:
  void drop_graph() {
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
    graph_ = nullptr;
  }

  DeviceMemory& memory_;
  cudaStream_t stream_ = context().stream;
  DeviceMemory::Pool* pool_;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace

std::unique_ptr<Capture> CudaFusedKernels::new_capture() {
  return std::make_unique<CudaCapture>(memory_);
}

}  // namespace ad::detail::cuda
