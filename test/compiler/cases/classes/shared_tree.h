// An expression tree shares its nodes.
#pragma once

#include <memory>

struct Expr {
  virtual ~Expr() = default;
  virtual double eval() const = 0;
};

struct Num : Expr {
  double v;
  explicit Num(double v) : v(v) {}
  double eval() const override { return v; }
};

struct Mul : Expr {
  std::shared_ptr<Expr> a, b;
  Mul(std::shared_ptr<Expr> a, std::shared_ptr<Expr> b) : a(a), b(b) {}
  double eval() const override { return a->eval() * b->eval(); }
};

inline double f(const double* x) {
  auto p = std::make_shared<Num>(x[0]);
  auto m = std::make_shared<Mul>(p, std::make_shared<Num>(x[1] + x[2]));
  return Mul(m, p).eval() * x[3];
}
