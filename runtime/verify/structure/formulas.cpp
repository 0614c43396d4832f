#include "formulas.h"

#include <cmath>

namespace ad::detail::verify::structure {
namespace {

// As few functions as possible are left uninterpreted, so that more ways of spelling one formula are equal.
struct Math {
  static Term exp(const Term& x) { return apply(Op::kExp, x); }
  static Term expm1(const Term& x) { return exp(x) - 1; }
  static Term log(const Term& x) { return apply(Op::kLog, x); }
  static Term log1p(const Term& x) { return log(1 + x); }
  static Term sin(const Term& x) { return apply(Op::kSin, x); }
  static Term cos(const Term& x) { return apply(Op::kCos, x); }
  static Term erf(const Term& x) { return apply(Op::kErf, x); }
  static Term sigmoid(const Term& x) { return 1 / (1 + exp(-x)); }
  static Term tanh(const Term& x) { return 2 * sigmoid(2 * x) - 1; }
};

Term power(const Term& x, double exponent) {
  constexpr double kMostFactors = 16;
  if (!(std::abs(exponent) <= kMostFactors) || 2 * exponent != std::floor(2 * exponent)) {
    return apply(Op::kPow, x, exponent);
  }
  if (exponent < 0) return 1 / power(x, -exponent);
  if (exponent == 0) return 1;
  if (exponent == 0.5) return sqrt(x);
  return x * power(x, exponent - 1);
}

Term sign(const Term& x) {
  return less(0, x) - less(x, 0);
}

Term clamped(Term x, double low, double high) {
  if (low != -kInfinity) x = select(less(low, x), x, low);
  return high != kInfinity ? select(less(x, high), x, high) : x;
}

Term converted(const Term& x, DType from, DType to) {
  if (is_floating_point(to) || from <= to) return x;
  if (to == kBool) return 1 - same(x, 0);
  return apply(to == kInt32 ? Op::kToInt32 : Op::kToInt64, x);
}

}  // namespace

Term formula_of(const MapCall& call, const Term& a, const Term& b, const Term& c) {
  using enum Formula;
  const double p = call.p;
  const double q = call.q;
  if (call.output_dtype == kBool && call.input_dtype == kBool) {
    if (call.formula == kAdd || call.formula == kMaximum) return a + b - a * b;
    if (call.formula == kMinimum) return a * b;
  }

  switch (call.formula) {
// A formula that is only arithmetic and functions is the kernels' own text, on terms.
#define AD_AS_WRITTEN(name) \
  case k##name:             \
    return formulas::name::apply<Math, Term>(a, b, c, p, q);
    // clang-format off
    AD_AS_WRITTEN(Fill) AD_AS_WRITTEN(Affine) AD_AS_WRITTEN(Add) AD_AS_WRITTEN(Sub) AD_AS_WRITTEN(Mul)
    AD_AS_WRITTEN(Div) AD_AS_WRITTEN(DivScalar) AD_AS_WRITTEN(ScalarDiv) AD_AS_WRITTEN(Exp) AD_AS_WRITTEN(Expm1)
    AD_AS_WRITTEN(Log) AD_AS_WRITTEN(Log1p) AD_AS_WRITTEN(Sin) AD_AS_WRITTEN(Cos) AD_AS_WRITTEN(Erf)
    AD_AS_WRITTEN(Tanh) AD_AS_WRITTEN(Sigmoid) AD_AS_WRITTEN(Silu) AD_AS_WRITTEN(Gelu) AD_AS_WRITTEN(GeluTanh)
    AD_AS_WRITTEN(SquaredDifference) AD_AS_WRITTEN(ScaledProduct) AD_AS_WRITTEN(ScaledDifference)
    AD_AS_WRITTEN(DivisorBackward) AD_AS_WRITTEN(Expm1Backward) AD_AS_WRITTEN(QuotientBackward)
    AD_AS_WRITTEN(RsqrtBackward) AD_AS_WRITTEN(ReciprocalBackward) AD_AS_WRITTEN(SinBackward)
    AD_AS_WRITTEN(CosBackward) AD_AS_WRITTEN(ErfBackward) AD_AS_WRITTEN(TanhBackward)
    AD_AS_WRITTEN(SigmoidBackward) AD_AS_WRITTEN(SiluBackward) AD_AS_WRITTEN(GeluBackward)
    AD_AS_WRITTEN(GeluTanhBackward)
    // clang-format on
#undef AD_AS_WRITTEN
                                                  case kCopy:
    return converted(a, call.input_dtype, call.output_dtype);
  case kMaximum:
    return select(less(b, a), a, b);
  case kMinimum:
    return select(less(a, b), a, b);
  case kClamp:
    return p <= q ? clamped(a, p, q) : q;
  case kAbs:
    return a * sign(a);
  case kSign:
    return sign(a);
  case kEqual:
    return same(a, b);
  case kNotEqual:
    return 1 - same(a, b);
  case kLess:
    return less(a, b);
  case kLessEqual:
    return 1 - less(b, a);
  case kWhere:
    return select(a, b, c);
  case kKeepWhere:
    return p != 0 ? select(a, b, q) : select(a, q, b);
  case kPow:
    return apply(Op::kPow, a, b);
  case kPowScalar:
    return power(a, p);
  case kSqrt:
    return sqrt(a);
  case kRsqrt:
    return 1 / sqrt(a);
  case kFloor:
    return apply(Op::kFloor, a);
  case kLeakyRelu:
    return select(less(0, a), a, a * p);
  case kElu:
    return select(less(0, a), a, p * Math::expm1(a));
  case kSoftplus:
    return select(less(q, a * p), a, Math::log1p(exp(a * p)) / p);
  case kPowScalarBackward:
    return p == 0 ? 0 : a * p * power(b, p - 1);
  case kBaseBackward:
    return select(same(c, 0), 0, a * c * apply(Op::kPow, b, c - 1));
  case kExponentBackward:
    return select(same(b, 0) * (1 - less(c, 0)), 0, a * apply(Op::kPow, b, c) * log(b));
  case kMaximumBackward:
    return select(less(b, c), 0, select(same(b, c), a / 2, a));
  case kClampBackward:
    return select(less(b, p), 0, select(less(q, b), 0, a));
  case kAbsBackward:
    return a * sign(b);
  case kReluBackward:
    return select(less(0, b), a, 0);
  case kLeakyReluBackward:
    return select(less(0, b), a, a * p);
  case kEluBackward:
    return select(less(0, b), a, a * p * exp(b));
  case kSoftplusBackward:
    return select(less(q, b * p), a, a * Math::sigmoid(b * p));
  }
  __builtin_unreachable();
}

}  // namespace ad::detail::verify::structure
