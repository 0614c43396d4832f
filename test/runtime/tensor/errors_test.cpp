// Each way to misuse an operator, and what it says.
#include <ad/ad.h>
#include <doctest/doctest.h>

#include <cmath>

using namespace ad;

namespace {

template <class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

struct Operands {
  Tensor x = zeros({2, 3});
  Tensor whole = zeros({2, 3}, kInt64);
  Tensor image = zeros({1, 2, 4, 4});
  Tensor d_x;
};

}  // namespace

#define CHECK_ERROR(call, message) CHECK(message_of([&] { static_cast<void>(call); }) == std::string(message))

TEST_CASE_FIXTURE(Operands, "errors about tensors and factories") {
  CHECK_ERROR(Tensor().size(0), "size: a tensor is undefined: it was default-constructed or moved from");
  CHECK_ERROR(tanh(Tensor()), "tanh: a tensor is undefined: it was default-constructed or moved from");
  CHECK_ERROR(x.size(2), "size: dimension 2 is out of range for shape [2, 3]");
  CHECK_ERROR(x.item(), "item: the tensor must have one element, but is float32[2, 3] on cpu");
  CHECK_ERROR(x.data<double>(), "data: asked for float64 elements of float32[2, 3] on cpu");
  CHECK_ERROR(zeros({2, -3}), "zeros: shape [2, -3] has a negative size");
  CHECK_ERROR(zeros({1L << 40, 1L << 40}),
              "zeros: shape [1099511627776, 1099511627776] has too many elements");
  CHECK_ERROR(unsqueeze(zeros({1, 1, 1, 1, 1, 1, 1, 1}), 0), "unsqueeze: a tensor has at most 8 dimensions");
  CHECK_ERROR(full(2, 1e10, kInt32), "full: 1e+10 does not fit in int32");
  CHECK_ERROR(arange(0, 5, -1), "arange: a step of -1 does not lead from 0 to 5");
  CHECK_ERROR(arange(INT64_MIN, 1), "arange: the range from -9223372036854775808 to 1 is too wide");
  CHECK_ERROR(randn(2, kInt64), "randn: int64 is not a floating-point dtype");
  CHECK_ERROR(randint(3, 3, 2), "randint: low, 3, must be less than high, 3");
  CHECK_ERROR(set_default_dtype(kBool), "set_default_dtype: bool is not a floating-point dtype");
  CHECK_ERROR(tensor({1, 2, 3}, {2, 2}), "tensor: 3 values do not fill shape [2, 2]");
  CHECK_ERROR(from_host(nullptr, 2, kInt32), "from_host: the data for int32[2] on cpu is a null pointer");
  CHECK_ERROR(from_host("a", 1, kBool), "from_host: element 0 of bool[1] on cpu is 97, not 0 or 1");
  CHECK_ERROR(to_host(x, nullptr), "to_host: the destination for float32[2, 3] on cpu is a null pointer");
  CHECK_ERROR(copy_(x, zeros(2)), "copy_: shape [2] does not broadcast to [2, 3]");
  CHECK_ERROR(copy_(x = expand(zeros(1), 3), zeros(3)),
              "copy_: the destination is expanded: shape [3] has strides [0]");
}

TEST_CASE_FIXTURE(Operands, "errors of element-wise operators") {
  CHECK_ERROR(x + zeros(2), "add: shapes [2, 3] and [2] do not broadcast");
  CHECK_ERROR(x < zeros(2), "lt: shapes [2, 3] and [2] do not broadcast");
  CHECK_ERROR(-(x > 0), "neg: cannot subtract or negate bool[2, 3] on cpu; use logical_not or convert it");
  CHECK_ERROR(gelu(whole), "gelu: the operand must have a floating-point dtype, but is int64[2, 3] on cpu");
  CHECK_ERROR(pow(whole, -1), "pow: cannot raise int64[2, 3] on cpu to the negative integer -1");
  CHECK_ERROR(pow(whole, whole),
              "pow: one operand must have a floating-point dtype, but they are int64[2, 3] on cpu and "
              "int64[2, 3] on cpu");
  CHECK_ERROR(clamp(x, NAN, 1), "clamp: the bounds must be numbers, but are nan and 1");
  CHECK_ERROR(dropout(x, 1.5, 0), "dropout: the probability must be between 0 and 1, but is 1.5");
  CHECK_ERROR(where(x, x, x), "where: the mask must be bool, but is float32[2, 3] on cpu");
  CHECK_ERROR(tril(zeros(3)), "tril: the operand needs at least 2 dimensions, but is float32[3] on cpu");
}

TEST_CASE_FIXTURE(Operands, "errors of views, pieces and reductions") {
  CHECK_ERROR(reshape(x, {4, -1}), "reshape: sizes [4, -1] do not fit 6 elements of shape [2, 3]");
  CHECK_ERROR(reshape(x, {-1, -1}), "reshape: sizes [-1, -1] do not fit 6 elements of shape [2, 3]");
  CHECK_ERROR(view(transpose(x, 0, 1), 6),
              "view: shape [3, 2] with strides [1, 3] has no view of shape [6]; use reshape");
  CHECK_ERROR(flatten(x, 1, 0), "flatten: dimension 1 comes after 0 in shape [2, 3]");
  CHECK_ERROR(unsqueeze(x, 3), "unsqueeze: dimension 3 is out of range for shape [2, 3]");
  CHECK_ERROR(permute(x, 0), "permute: [0] does not list each dimension of shape [2, 3]");
  CHECK_ERROR(permute(x, {1, -1}), "permute: dimension 1 appears twice in [1, -1]");
  CHECK_ERROR(expand(x, {4, 3}), "expand: shape [2, 3] does not broadcast to [4, 3]");
  CHECK_ERROR(slice(x, 0, 0, 2, 0), "slice: the step must be positive, but is 0");
  CHECK_ERROR(narrow(x, 1, 2, 2), "narrow: 2 elements from 2 do not fit dimension 1 of shape [2, 3]");
  CHECK_ERROR(select(x, 0, 2), "select: index 2 is out of range for dimension 0 of shape [2, 3]");
  CHECK_ERROR(split(x, 0), "split: the size of a piece must be positive, but is 0");
  CHECK_ERROR(split_with_sizes(x, {1, 2}),
              "split_with_sizes: a piece of 2 from 1 does not fit dimension 0 of shape [2, 3]");
  CHECK_ERROR(split_with_sizes(x, {1, 1}, 1),
              "split_with_sizes: the sizes add up to 2, not to dimension 1 of shape [2, 3]");
  CHECK_ERROR(chunk(x, 0, 0), "chunk: the number of chunks must be positive, but is 0");
  CHECK_ERROR(chunk<3>(x, 0), "chunk: dimension 0 of shape [2, 3] gives 2 pieces, not 3");
  CHECK_ERROR(cat({}), "cat: the list of tensors is empty");
  CHECK_ERROR(cat({Tensor(), x}), "cat: tensor 0 is undefined");
  CHECK_ERROR(
      cat({x, zeros({2, 2})}),
      "cat: tensor 1, float32[2, 2] on cpu, does not fit tensor 0, float32[2, 3] on cpu, along dimension 0");
  CHECK_ERROR(sum(x, 2), "sum: dimension 2 is out of range for shape [2, 3]");
  CHECK_ERROR(mean(whole), "mean: the operand must have a floating-point dtype, but is int64[2, 3] on cpu");
  CHECK_ERROR(amax(zeros({2, 0}), 1), "amax: a reduced dimension of shape [2, 0] has size 0");
}

TEST_CASE_FIXTURE(Operands, "errors about indices") {
  CHECK_ERROR(embedding(tensor({0, 2}), x), "embedding: index 2 at position 1 is out of range for size 2");
  CHECK_ERROR(embedding(x, x),
              "embedding: the indices must be int64 or int32 on cpu, but are float32[2, 3] on cpu");
  CHECK_ERROR(embedding(whole, zeros(3)),
              "embedding: the weight must have 2 dimensions, but is float32[3] on cpu");
  CHECK_ERROR(index_select(x, 0, whole),
              "index_select: the index must have at most 1 dimension, but is int64[2, 3] on cpu");
  CHECK_ERROR(gather(x, 1, whole - 1), "gather: index -1 at position 0 is out of range for size 3");
  CHECK_ERROR(gather(x, 1, zeros({3, 1}, kInt64)),
              "gather: an index of shape [3, 1] does not fit shape [2, 3] along dimension 1");
  CHECK_ERROR(index_add(x, 0, arange(1), x),
              "index_add: the source must be float32[1, 3] on cpu, but is float32[2, 3] on cpu");
  CHECK_ERROR(cross_entropy(x, tensor({0, 3})),
              "cross_entropy: target 3 at position 1 is out of range for 3 classes");
}

TEST_CASE_FIXTURE(Operands, "errors of layers") {
  CHECK_ERROR(matmul(x, x), "matmul: cannot multiply shapes [2, 3] and [2, 3]");
  CHECK_ERROR(linear(x, to(x, kFloat64)),
              "linear: x and the weight must have one dtype and device, but are float32[2, 3] on cpu and "
              "float64[2, 3] on cpu");
  CHECK_ERROR(linear(x, zeros({3, 2})),
              "linear: x of shape [2, 3] does not fit a weight of shape [3, 2]; they must be [..., in] and "
              "[out, in]");
  CHECK_ERROR(linear(x, x, zeros(3)), "linear: the bias must be float32[2] on cpu, but is float32[3] on cpu");
  CHECK_ERROR(layer_norm(x, zeros(2)),
              "layer_norm: the weight must be float32[3] on cpu, but is float32[2] on cpu");
  CHECK_ERROR(rms_norm(x, image), "rms_norm: x, float32[2, 3] on cpu, has no rows of 4 dimensions");
  CHECK_ERROR(cross_entropy(x, arange(3)),
              "cross_entropy: logits of shape [2, 3] do not fit a target of shape [3]; they must be [N, "
              "classes, ...] and [N, ...]");
  CHECK_ERROR(cross_entropy(zeros({2, 0}), arange(2)),
              "cross_entropy: logits of shape [2, 0] have no classes");
  CHECK_ERROR(
      mse_loss(x, zeros(3)),
      "mse_loss: x and the target must have one shape, but are float32[2, 3] on cpu and float32[3] on cpu");
  CHECK_ERROR(scaled_dot_product_attention(x, x, zeros({3, 3})),
              "scaled_dot_product_attention: query [2, 3], key [2, 3] and value [3, 3] must be [..., heads, "
              "L, E], [..., kv_heads, S, E] and [..., kv_heads, S, Ev], with kv_heads dividing heads");
  CHECK_ERROR(scaled_dot_product_attention(x, x, x, {}, x),
              "scaled_dot_product_attention: the mask must be bool or float32 on cpu and broadcast to [2, "
              "2], but is float32[2, 3] on cpu");
  CHECK_ERROR(conv2d(image, zeros({1, 3, 1, 1})),
              "conv2d: x of shape [1, 2, 4, 4] does not fit a weight of shape [1, 3, 1, 1] in 1 groups; they "
              "must be [N, C, H, W] and [out, C / groups, height, width]");
  CHECK_ERROR(
      conv2d(image, image, {}, {.dilation = 2}),
      "conv2d: a kernel of [4, 4] with dilation [2, 2] does not fit an image of [4, 4] with padding [0, 0]");
  CHECK_ERROR(conv2d(image, image, {}, {.stride = 0}),
              "conv2d: the stride must be from 1 to 1073741824, but is [0, 0]");
  CHECK_ERROR(
      max_pool2d(x, 2),
      "max_pool2d: x must be floating-point images [N, C, H, W] or [C, H, W], but is float32[2, 3] on cpu");
  CHECK_ERROR(avg_pool2d(image, 2, 2, 2),
              "avg_pool2d: the padding, [2, 2], must be at most half of the kernel's size, [2, 2]");
}

TEST_CASE_FIXTURE(Operands, "errors about seeds and adjoints") {
  CHECK_ERROR(unit_seed(x),
              "unit_seed: a gradient needs a result with one element, but this is float32[2, 3] on cpu; "
              "reduce it, or call the function's _vjp with a seed");
  CHECK_ERROR(accumulate(x, zeros(3)),
              "accumulate: the adjoint must be float32[3] on cpu, but is float32[2, 3] on cpu");
  CHECK_ERROR(tanh_backward(x, zeros(3), d_x),
              "tanh_backward: d_result must be float32[2, 3] on cpu, but is float32[3] on cpu");
  CHECK_ERROR(add_backward(x, x, zeros(3), d_x, unused),
              "add_backward: d_result must have shape [2, 3], but is float32[3] on cpu");
  CHECK_ERROR(expand_backward(x, zeros(3), d_x),
              "expand_backward: the adjoint of the result, float32[3] on cpu, does not fit the operand "
              "float32[2, 3] on cpu");
  CHECK_ERROR(reshape_backward(x, zeros(3), d_x),
              "reshape_backward: d_result, float32[3] on cpu, does not fit the operand float32[2, 3] on cpu");
  CHECK_ERROR(unbind_backward(x, 0, {x, x, x}, d_x), "unbind_backward: d_result has 3 pieces, not 2");
  CHECK_ERROR(linear_backward(x, x, {}, zeros({2, 2}), image, unused, unused),
              "linear_backward: the adjoint must be float32[2, 3] on cpu, but is float32[1, 2, 4, 4] on cpu");
}

TEST_CASE_FIXTURE(Operands, "exhausted memory is an error, after which work goes on") {
  const Tensor huge = expand(zeros(1), {1L << 28, 1L << 28});
  CHECK(message_of([&] { exp(huge); })
            .starts_with(
                "exp: out of memory: float32[268435456, 268435456] on cpu needs 288230376151711744 bytes"));
  CHECK(sum(exp(x)).item() == 6);
}

TEST_CASE_FIXTURE(Operands, "a missing or different device is an error") {
  if (is_available(kCuda)) {
    CHECK_ERROR(x + to(x, kCuda),
                "add: the operands are on different devices: float32[2, 3] on cpu and float32[2, 3] on cuda");
  } else {
    CHECK(message_of([&] { to(x, kCuda); }).starts_with("to: cuda is not available: "));
  }
}
