// Every element-wise formula, written once for both devices.
#pragma once

#include <cmath>

#include "ad/detail/host_device.h"

// X(name, inputs, domain, expression). The inputs are a, b and c, and the call's two numbers are p and q, all
// of the type T that the kernel computes in. In a derivative, `a` is the adjoint of the result. M supplies
// the functions that each device makes fast in its own way.
// clang-format off
#define AD_FORMULAS(X)                                                                                      \
  X(Fill,               0, kAny,     p)                                                                     \
  X(Copy,               1, kConvert, a)                                                                     \
  X(Affine,             1, kAny,     a * p + q)                                                             \
  X(Add,                2, kAny,     a + b)                                                                 \
  X(Sub,                2, kAny,     a - b)                                                                 \
  X(Mul,                2, kAny,     a * b)                                                                 \
  X(Maximum,            2, kAny,     a > b || a != a ? a : b)                                               \
  X(Minimum,            2, kAny,     a < b || a != a ? a : b)                                               \
  X(Clamp,              1, kAny,     smaller(a < p ? p : a, q))                                             \
  X(Abs,                1, kAny,     a <= 0 ? T(0) - a : a)                                                 \
  X(Sign,               1, kAny,     a > 0 ? T(1) : a < 0 ? T(-1) : T(0))                                   \
  X(Equal,              2, kCompare, a == b ? T(1) : T(0))                                                  \
  X(NotEqual,           2, kCompare, a != b ? T(1) : T(0))                                                  \
  X(Less,               2, kCompare, a < b ? T(1) : T(0))                                                   \
  X(LessEqual,          2, kCompare, a <= b ? T(1) : T(0))                                                  \
  X(Where,              3, kSelect,  a != 0 ? b : c)                                                        \
  X(KeepWhere,          2, kSelect,  a == p ? b : q)                                                        \
  X(Div,                2, kReal,    a / b)                                                                 \
  X(DivScalar,          1, kReal,    a / p)                                                                 \
  X(ScalarDiv,          1, kReal,    p / a)                                                                 \
  X(Pow,                2, kReal,    std::pow(a, b))                                                        \
  X(PowScalar,          1, kReal,    std::pow(a, p))                                                        \
  X(Exp,                1, kReal,    M::exp(a))                                                             \
  X(Expm1,              1, kReal,    M::expm1(a))                                                           \
  X(Log,                1, kReal,    M::log(a))                                                             \
  X(Log1p,              1, kReal,    M::log1p(a))                                                           \
  X(Sqrt,               1, kReal,    std::sqrt(a))                                                          \
  X(Rsqrt,              1, kReal,    1 / std::sqrt(a))                                                      \
  X(Sin,                1, kReal,    M::sin(a))                                                             \
  X(Cos,                1, kReal,    M::cos(a))                                                             \
  X(Erf,                1, kReal,    M::erf(a))                                                             \
  X(Floor,              1, kReal,    std::floor(a))                                                         \
  X(Tanh,               1, kReal,    M::tanh(a))                                                            \
  X(Sigmoid,            1, kReal,    M::sigmoid(a))                                                         \
  X(Silu,               1, kReal,    a * M::sigmoid(a))                                                     \
  X(Gelu,               1, kReal,    a * normal_cdf<M>(a))                                                  \
  X(GeluTanh,           1, kReal,    a * gelu_gate<M>(a))                                                   \
  X(LeakyRelu,          1, kReal,    a > 0 ? a : a * p)                                                     \
  X(Elu,                1, kReal,    a > 0 ? a : p * M::expm1(a))                                           \
  X(Softplus,           1, kReal,    a * p > q ? a : M::log1p(M::exp(a * p)) / p)                           \
  X(SquaredDifference,  2, kReal,    (a - b) * (a - b))                                                     \
  X(ScaledProduct,      2, kReal,    a * (b * p))                                                           \
  X(ScaledDifference,   3, kReal,    a * ((b - c) * p))                                                     \
  X(DivisorBackward,    3, kReal,    -a * (b / c))                                                          \
  X(PowScalarBackward,  2, kReal,    p == 0 ? T(0) : a * (p * std::pow(b, p - 1)))                          \
  X(BaseBackward,       3, kReal,    c == 0 ? T(0) : a * (c * std::pow(b, c - 1)))                          \
  X(ExponentBackward,   3, kReal,    b == 0 && c >= 0 ? T(0) : a * (std::pow(b, c) * std::log(b)))          \
  X(MaximumBackward,    3, kReal,    b < c ? T(0) : b == c ? a / 2 : a)                                     \
  X(ClampBackward,      2, kReal,    b >= p && b <= q ? a : T(0))                                           \
  X(AbsBackward,        2, kReal,    a * (b > 0 ? T(1) : b < 0 ? T(-1) : T(0)))                             \
  X(Expm1Backward,      2, kReal,    a * (b + 1))                                                           \
  X(QuotientBackward,   2, kReal,    a / (b * p + q))                                                       \
  X(RsqrtBackward,      2, kReal,    T(-0.5) * a * (b * b * b))                                             \
  X(ReciprocalBackward, 2, kReal,    -a * (b * b))                                                          \
  X(SinBackward,        2, kReal,    a * M::cos(b))                                                         \
  X(CosBackward,        2, kReal,    -a * M::sin(b))                                                        \
  X(ErfBackward,        2, kReal,    a * (T(1.1283791670955125739) * M::exp(-b * b)))                       \
  X(TanhBackward,       2, kReal,    a * (1 - b * b))                                                       \
  X(SigmoidBackward,    2, kReal,    a * ((1 - b) * b))                                                     \
  X(ReluBackward,       2, kReal,    b <= 0 ? T(0) : a)                                                     \
  X(SiluBackward,       2, kReal,    a * gated_slope(b, M::sigmoid(b), T(1)))                               \
  X(GeluBackward,       2, kReal,    a * (normal_cdf<M>(b) + b * normal_pdf<M>(b)))                         \
  X(GeluTanhBackward,   2, kReal,    a * gated_slope(b, gelu_gate<M>(b), gelu_gate_slope(b)))               \
  X(LeakyReluBackward,  2, kReal,    b > 0 ? a : a * p)                                                     \
  X(EluBackward,        2, kReal,    b > 0 ? a : a * (p * M::exp(b)))                                       \
  X(SoftplusBackward,   2, kReal,    b * p > q ? a : a * M::sigmoid(b * p))
// clang-format on

namespace ad::detail {

// The dtypes that a formula is called with. Bool and the integers compute in int64, 16-bit reals in float.
enum class Domain {
  kReal,     // the inputs and the output share a floating-point dtype
  kAny,      // they share any dtype
  kCompare,  // the inputs share any dtype, and the output is bool
  kSelect,   // `a` is bool, and the other inputs and the output share any dtype
  kConvert,  // the input and the output each have any dtype
};

enum class Formula {
#define AD_ENUMERATOR(name, inputs, domain, expression) k##name,
  AD_FORMULAS(AD_ENUMERATOR)
#undef AD_ENUMERATOR
};

// An M from the standard library.
struct StandardMath {
  template <class T>
  static AD_HOST_DEVICE T exp(T x) {
    return std::exp(x);
  }
  template <class T>
  static AD_HOST_DEVICE T expm1(T x) {
    return std::expm1(x);
  }
  template <class T>
  static AD_HOST_DEVICE T sin(T x) {
    return std::sin(x);
  }
  template <class T>
  static AD_HOST_DEVICE T cos(T x) {
    return std::cos(x);
  }
  template <class T>
  static AD_HOST_DEVICE T log(T x) {
    return std::log(x);
  }
  template <class T>
  static AD_HOST_DEVICE T log1p(T x) {
    return std::log1p(x);
  }
  template <class T>
  static AD_HOST_DEVICE T tanh(T x) {
    return std::tanh(x);
  }
  template <class T>
  static AD_HOST_DEVICE T erf(T x) {
    return std::erf(x);
  }
  template <class T>
  static AD_HOST_DEVICE T sigmoid(T x) {
    return 1 / (1 + std::exp(-x));
  }
};

namespace formulas {

// Keeps a NaN in `x`.
template <class T>
AD_HOST_DEVICE T smaller(T x, T bound) {
  return x > bound ? bound : x;
}

template <class M, class T>
AD_HOST_DEVICE T normal_cdf(T x) {
  return T(0.5) * (1 + M::erf(x * T(0.70710678118654752440)));
}

template <class M, class T>
AD_HOST_DEVICE T normal_pdf(T x) {
  return T(0.39894228040143267794) * M::exp(T(-0.5) * x * x);
}

// (1 + tanh(u)) / 2 is sigmoid(2 u), and here u = sqrt(2 / pi) (x + 0.044715 x^3).
template <class M, class T>
AD_HOST_DEVICE T gelu_gate(T x) {
  return M::sigmoid(x * (T(1.5957691216057307118) + T(1.5957691216057307118 * 0.044715) * x * x));
}

template <class T>
AD_HOST_DEVICE T gelu_gate_slope(T x) {
  return T(1.5957691216057307118) + T(3 * 1.5957691216057307118 * 0.044715) * x * x;
}

// The derivative of x sigmoid(v), given the sigmoid and the derivative of v.
template <class T>
AD_HOST_DEVICE T gated_slope(T x, T gate, T inner_slope) {
  return gate * (1 + x * (1 - gate) * inner_slope);
}

#define AD_FUNCTOR(name, inputs, domain, expression)                                                \
  struct name {                                                                                     \
    static constexpr Formula kFormula = Formula::k##name;                                           \
    static constexpr int kInputs = inputs;                                                          \
    static constexpr Domain kDomain = Domain::domain;                                               \
    template <class M, class T>                                                                     \
    static AD_HOST_DEVICE T apply([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c, \
                                  [[maybe_unused]] T p, [[maybe_unused]] T q) {                     \
      return expression;                                                                            \
    }                                                                                               \
  };
AD_FORMULAS(AD_FUNCTOR)  // NOLINT(misc-redundant-expression): `a != a` finds a NaN
#undef AD_FUNCTOR

}  // namespace formulas

// Returns `visit(formulas::Name{})` for Formula::kName.
template <class Visit>
decltype(auto) visit_formula(Formula formula, Visit&& visit) {
  switch (formula) {
#define AD_CASE(name, inputs, domain, expression) \
  case Formula::k##name:                          \
    return visit(formulas::name{});
    AD_FORMULAS(AD_CASE)
#undef AD_CASE
  }
  __builtin_unreachable();
}

}  // namespace ad::detail
