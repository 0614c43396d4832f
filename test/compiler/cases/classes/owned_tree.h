// Constructors take over the nodes of an expression tree.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

struct Expr {
  virtual ~Expr() = default;
  virtual double eval(double t) const = 0;
};

struct Lin : Expr {
  double k;
  explicit Lin(double k) : k(k) {}
  double eval(double t) const override { return k * t; }
};

struct Sum : Expr {
  std::unique_ptr<Expr> a, b;
  Sum(std::unique_ptr<Expr> l, std::unique_ptr<Expr> r) : a(std::move(l)), b(std::move(r)) {}
  double eval(double t) const override { return a->eval(t) * b->eval(t); }
};

inline double f(const double* x) {
  std::unique_ptr<Expr> e = std::make_unique<Sum>(std::make_unique<Lin>(x[0]), std::make_unique<Lin>(x[1]));
  e = std::make_unique<Sum>(std::move(e), std::make_unique<Lin>(x[2]));
  return e->eval(x[3]);
}
