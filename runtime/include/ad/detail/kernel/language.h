// What the body of a kernel is written in. Its T is a Value on the host, which traces the body, and Lanes on
// the GPU. The functions have the names and the meaning of the tensor operators.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ad/detail/math/formulas.h"
#include "ad/dtype.h"

#if defined(__CUDACC__) && defined(AD_KERNELS_ONLY)
#define AD_DETAIL_KERNELS_FOR_CUDA
#define AD_KERNEL __device__ __forceinline__
#else
#define AD_KERNEL
#endif

namespace ad::detail::kernel {

template <class T>
concept Element = requires { typename T::Team; };

inline constexpr int kMostPieces = 8;
inline constexpr double kInfinity = __builtin_inf();

template <class Formula, Element T>
AD_KERNEL T apply(T a, double p = 0, double q = 0) {
  return T::template map<Formula>(a, a, a, p, q);
}

template <class Formula, Element T>
AD_KERNEL T apply(T a, T b, double p = 0, double q = 0) {
  return T::template map<Formula>(a, b, b, p, q);
}

template <class Formula, Element T>
AD_KERNEL T apply(T a, T b, T c) {
  return T::template map<Formula>(a, b, c, 0, 0);
}

template <Element T>
AD_KERNEL T constant(double value) {
  return apply<formulas::Fill>(T{}, value);
}

// clang-format off
#define AD_DETAIL_DEFINE(signature, ...) template <Element T> AD_KERNEL T signature { return __VA_ARGS__; }

AD_DETAIL_DEFINE(operator+(T a, T b),      apply<formulas::Add>(a, b))
AD_DETAIL_DEFINE(operator-(T a, T b),      apply<formulas::Sub>(a, b))
AD_DETAIL_DEFINE(operator*(T a, T b),      apply<formulas::Mul>(a, b))
AD_DETAIL_DEFINE(operator/(T a, T b),      apply<formulas::Div>(a, b))
AD_DETAIL_DEFINE(operator+(T a, double b), apply<formulas::Affine>(a, 1, b))
AD_DETAIL_DEFINE(operator-(T a, double b), apply<formulas::Affine>(a, 1, -b))
AD_DETAIL_DEFINE(operator*(T a, double b), apply<formulas::Affine>(a, b, -0.0))
AD_DETAIL_DEFINE(operator/(T a, double b), apply<formulas::DivScalar>(a, b))
AD_DETAIL_DEFINE(operator+(double a, T b), b + a)
AD_DETAIL_DEFINE(operator-(double a, T b), apply<formulas::Affine>(b, -1, a))
AD_DETAIL_DEFINE(operator*(double a, T b), b * a)
AD_DETAIL_DEFINE(operator/(double a, T b), apply<formulas::ScalarDiv>(b, a))
AD_DETAIL_DEFINE(operator-(T a),           a * -1)
AD_DETAIL_DEFINE(&operator+=(T& a, T b),   a = a + b)
AD_DETAIL_DEFINE(&operator-=(T& a, T b),   a = a - b)

#define AD_DETAIL_COMPARISON(op, formula, left, right)                                \
  AD_DETAIL_DEFINE(operator op(T a, T b),      apply<formulas::formula>(left, right)) \
  AD_DETAIL_DEFINE(operator op(T a, double b), a op constant<T>(b))                   \
  AD_DETAIL_DEFINE(operator op(double a, T b), constant<T>(a) op b)
AD_DETAIL_COMPARISON(==, Equal, a, b)
AD_DETAIL_COMPARISON(!=, NotEqual, a, b)
AD_DETAIL_COMPARISON(<, Less, a, b)
AD_DETAIL_COMPARISON(<=, LessEqual, a, b)
AD_DETAIL_COMPARISON(>, Less, b, a)
AD_DETAIL_COMPARISON(>=, LessEqual, b, a)
#undef AD_DETAIL_COMPARISON

AD_DETAIL_DEFINE(logical_and(T a, T b), (a != 0) * (b != 0))
AD_DETAIL_DEFINE(logical_or(T a, T b),  apply<formulas::Maximum>(a != 0, b != 0))
AD_DETAIL_DEFINE(logical_not(T x),      x == 0)

AD_DETAIL_DEFINE(where(T condition, T a, T b),           apply<formulas::Where>(condition, a, b))
AD_DETAIL_DEFINE(where(T condition, T a, double b),      apply<formulas::KeepWhere>(condition, a, 1, b))
AD_DETAIL_DEFINE(where(T condition, double a, T b),      apply<formulas::KeepWhere>(condition, b, 0, a))
AD_DETAIL_DEFINE(masked_fill(T x, T mask, double value), where(mask, value, x))

AD_DETAIL_DEFINE(exp(T x),        apply<formulas::Exp>(x))
AD_DETAIL_DEFINE(expm1(T x),      apply<formulas::Expm1>(x))
AD_DETAIL_DEFINE(log(T x),        apply<formulas::Log>(x))
AD_DETAIL_DEFINE(log1p(T x),      apply<formulas::Log1p>(x))
AD_DETAIL_DEFINE(sqrt(T x),       apply<formulas::Sqrt>(x))
AD_DETAIL_DEFINE(rsqrt(T x),      apply<formulas::Rsqrt>(x))
AD_DETAIL_DEFINE(reciprocal(T x), 1 / x)
AD_DETAIL_DEFINE(abs(T x),        apply<formulas::Abs>(x))
AD_DETAIL_DEFINE(square(T x),     x * x)
AD_DETAIL_DEFINE(sin(T x),        apply<formulas::Sin>(x))
AD_DETAIL_DEFINE(cos(T x),        apply<formulas::Cos>(x))
AD_DETAIL_DEFINE(erf(T x),        apply<formulas::Erf>(x))
AD_DETAIL_DEFINE(floor(T x),      apply<formulas::Floor>(x))
AD_DETAIL_DEFINE(sign(T x),       apply<formulas::Sign>(x))
AD_DETAIL_DEFINE(detach(T x),     x)
AD_DETAIL_DEFINE(to(T x, DType dtype), T::rounded(x, dtype))

AD_DETAIL_DEFINE(maximum(T a, T b),                  apply<formulas::Maximum>(a, b))
AD_DETAIL_DEFINE(minimum(T a, T b),                  apply<formulas::Minimum>(a, b))
AD_DETAIL_DEFINE(clamp(T x, double min, double max), apply<formulas::Clamp>(x, min, max))
AD_DETAIL_DEFINE(clamp_min(T x, double min),         clamp(x, min, kInfinity))
AD_DETAIL_DEFINE(clamp_max(T x, double max),         clamp(x, -kInfinity, max))

AD_DETAIL_DEFINE(tanh(T x),                                    apply<formulas::Tanh>(x))
AD_DETAIL_DEFINE(sigmoid(T x),                                 apply<formulas::Sigmoid>(x))
AD_DETAIL_DEFINE(relu(T x),                                    clamp_min(x, 0))
AD_DETAIL_DEFINE(silu(T x),                                    apply<formulas::Silu>(x))
AD_DETAIL_DEFINE(gelu(T x),                                    apply<formulas::Gelu>(x))
AD_DETAIL_DEFINE(gelu_tanh(T x),                               apply<formulas::GeluTanh>(x))
AD_DETAIL_DEFINE(leaky_relu(T x, double negative_slope),       apply<formulas::LeakyRelu>(x, negative_slope))
AD_DETAIL_DEFINE(elu(T x, double alpha),                       apply<formulas::Elu>(x, alpha))
AD_DETAIL_DEFINE(softplus(T x, double beta, double threshold), apply<formulas::Softplus>(x, beta, threshold))

// Each returns the term for the adjoint of `x`, or of `a`, given that of the result.
AD_DETAIL_DEFINE(erf_backward(T x, T d),                      apply<formulas::ErfBackward>(d, x))
AD_DETAIL_DEFINE(silu_backward(T x, T d),                     apply<formulas::SiluBackward>(d, x))
AD_DETAIL_DEFINE(gelu_backward(T x, T d),                     apply<formulas::GeluBackward>(d, x))
AD_DETAIL_DEFINE(gelu_tanh_backward(T x, T d),                apply<formulas::GeluTanhBackward>(d, x))
AD_DETAIL_DEFINE(leaky_relu_backward(T x, double slope, T d), apply<formulas::LeakyReluBackward>(d, x, slope))
AD_DETAIL_DEFINE(elu_backward(T x, double alpha, T d),        apply<formulas::EluBackward>(d, x, alpha))
AD_DETAIL_DEFINE(softplus_backward(T x, double beta, double threshold, T d),
                 apply<formulas::SoftplusBackward>(d, x, beta, threshold))
AD_DETAIL_DEFINE(clamp_backward(T x, double min, double max, T d), apply<formulas::ClampBackward>(d, x, min, max))
AD_DETAIL_DEFINE(maximum_backward(T a, T b, T d),                  apply<formulas::MaximumBackward>(d, a, b))
AD_DETAIL_DEFINE(minimum_backward(T a, T b, T d),                  apply<formulas::MaximumBackward>(d, b, a))

#undef AD_DETAIL_DEFINE
// clang-format on

template <Element T>
AD_KERNEL T pow(T x, double exponent) {
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return 1 / x;
  return apply<formulas::PowScalar>(x, exponent);
}

template <Element T>
AD_KERNEL T pow_backward(T x, double exponent, T d) {
  if (exponent == 2) return d * (x * 2);
  if (exponent == 3) return d * (x * x * 3);
  return apply<formulas::PowScalarBackward>(d, x, exponent);
}

}  // namespace ad::detail::kernel

namespace ad::kernel {

// An element from each of the N equal parts that a tensor has along dimension Dim.
template <class T, int N, int Dim>
struct Chunks {
  static_assert(N >= 1 && N <= detail::kernel::kMostPieces, "a kernel cuts a tensor into at most 8 chunks");

  AD_KERNEL T& operator[](int i) { return pieces[i]; }

  T pieces[N];
};

// Reductions over the last dimension. Every element of the row gets the result.
template <class T>
class Row {
 public:
  Row() = default;
  AD_KERNEL explicit Row(typename T::Team team) : team_(team) {}

  AD_KERNEL T sum(T x) const { return team_.sum(x); }
  AD_KERNEL T mean(T x) const { return sum(x) / team_.width; }
  AD_KERNEL T amax(T x) const { return team_.max(x); }
  AD_KERNEL T amin(T x) const { return -amax(-x); }
  AD_KERNEL T var(T x, double correction) const { return sum(square(x - mean(x))) / freedom(correction); }

  // For amax and amin.
  AD_KERNEL T extreme_backward(T x, T result, T d) const {
    const T is_extreme = x == result;
    return is_extreme * (sum(d) / sum(is_extreme));
  }
  AD_KERNEL T var_backward(T x, double correction, T d) const {
    return sum(d) * ((x - mean(x)) * (2 / freedom(correction)));
  }

 private:
  AD_KERNEL double freedom(double correction) const {
    return team_.width > correction ? team_.width - correction : 0;
  }

  typename T::Team team_;
};

}  // namespace ad::kernel

namespace ad::detail::kernel {

enum class Role : std::uint8_t { kRow, kNumber, kInput, kOutput };

// Of a kernel's body.
struct Parameter {
  Role role = Role::kInput;
  int pieces = 1;
  int dim = 0;
  bool is_chunked = false;
};

template <class P>
inline constexpr Parameter kParameter = {Element<P> ? Role::kInput : Role::kNumber};
template <class T>
inline constexpr Parameter kParameter<ad::kernel::Row<T>> = {Role::kRow};
template <class T, int N, int Dim>
inline constexpr Parameter kParameter<ad::kernel::Chunks<T, N, Dim>> = {Role::kInput, N, Dim, true};
template <class P>
inline constexpr Parameter kParameter<const P&> = kParameter<P>;
template <class P>
inline constexpr Parameter kParameter<P&> = {Role::kOutput, kParameter<P>.pieces, kParameter<P>.dim,
                                             kParameter<P>.is_chunked};

template <Element T>
AD_KERNEL T* pieces_of(T& value) {
  return &value;
}

template <class T, int N, int Dim>
AD_KERNEL T* pieces_of(ad::kernel::Chunks<T, N, Dim>& chunks) {
  return chunks.pieces;
}

// A tuple that device code can use.
template <int I, class T>
struct Item {
  T value{};
};

template <class... Items>
struct Locals : Items... {};

template <int I, class T>
AD_KERNEL T& item(Item<I, T>& locals) {
  return locals.value;
}

// The compiled forms of a kernel on CUDA are numbered by a sum of these.
inline constexpr int kPackedVariant = 1, kBackwardVariant = 2;

}  // namespace ad::detail::kernel
