// What a device may offer to optimised code. A call that returns false has changed nothing, and the operator
// then works from the calls of backend.h.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "ad/detail/kernel/language.h"
#include "ad/shape.h"
#include "backend/backend.h"

namespace ad::detail {

// One step of a kernel's body. Its operands are earlier instructions.
struct Instruction {
  enum class Kind : std::uint8_t { kLoad, kMap, kRound, kRowSum, kRowMax };

  Kind kind = Kind::kMap;
  Formula formula = Formula::kFill;
  int operand_count = 0;
  int operands[3] = {};
  double p = 0, q = 0;
  int array = 0, piece = 0;  // of a load
  DType dtype = kFloat32;    // to round to
};

// For one parameter of a kernel's body. An output may be an input with the same layout.
struct KernelArray {
  kernel::Parameter parameter;
  void* data = nullptr;  // null for an input of zeros, and for an output that is not wanted
  DType dtype = kFloat32;
  Shape strides = {};  // 0 where it is broadcast, which an output may be too
  std::int64_t piece_stride = 0;
  double number = 0;
  double scale = 1;                       // of an input
  bool adds = false;                      // to what an output holds
  int results[kernel::kMostPieces] = {};  // the instructions that an output stores
};

// Runs a body over a box of at least one dimension, whose last is the fastest. No array is an integer one.
struct KernelCall {
  Shape sizes;
  bool has_rows = false;  // the body reduces the last dimension
  bool is_float64 = false;
  std::span<const KernelArray> arrays;
  std::span<const Instruction> program;
  const void* (*cuda_entry)(int variant) = nullptr;
  bool is_backward = false;
};

// What happens to a product before it is stored.
struct Epilogue {
  enum class Kind : std::uint8_t {
    kNone,
    kRelu,
    kGelu,          // the tanh form; `hidden` gets its operand
    kGeluBackward,  // the product is the adjoint of the GELU of `hidden`
    kWiden,         // the output and the addend are float32
  };

  static constexpr std::int64_t kRowsInSum = 192;

  Kind kind = Kind::kNone;
  void* hidden = nullptr;  // laid out as the output
  // Only for kGeluBackward. Gets a float32 row with the sum of each kRowsInSum rows of the output.
  void* partial_sums = nullptr;
};

// Keeps the work that is queued between `begin` and `end`, in place of running it, and the memory that it
// takes.
class Capture {
 public:
  Capture() = default;
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  virtual ~Capture() = default;

  virtual void begin() = 0;
  virtual void end() = 0;
  virtual void abandon() noexcept = 0;
  virtual void launch() = 0;
};

class FusedKernels {
 public:
  FusedKernels() = default;
  FusedKernels(const FusedKernels&) = delete;
  FusedKernels& operator=(const FusedKernels&) = delete;
  virtual ~FusedKernels() = default;

  virtual bool run(const KernelCall& call) = 0;

  // A single product, which may have both a bias and an addend.
  virtual bool product(const ProductCall& /*call*/, const Epilogue& /*epilogue*/) { return false; }

  // Writes the losses, and over the logits their adjoint for a seed of 1 in each row.
  virtual bool cross_entropy_and_backward(const CrossEntropyCall& /*call*/) { return false; }

  // out = in * factor, where the factor is one wide number on the device.
  virtual bool scale(DType /*out_dtype*/, Output /*out*/, DType /*in_dtype*/, const void* /*in*/,
                     std::int64_t /*count*/, const void* /*factor*/) {
    return false;
  }

  // Writes kPartialSums float32 numbers, which add up to the sum of the squares.
  static constexpr int kPartialSums = 512;
  virtual bool sum_squares(DType /*dtype*/, const void* /*in*/, std::int64_t /*count*/,
                           void* /*partial_sums*/) {
    return false;
  }

  // Null if the device has no queue to capture.
  virtual std::unique_ptr<Capture> new_capture() { return nullptr; }
};

}  // namespace ad::detail
