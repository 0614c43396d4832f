// A method's lambda captures its object, and methods chain.
#pragma once

class Chain {
 public:
  Chain& scale(double k) {
    auto apply = [this, k] { value_ *= k; };
    apply();
    return *this;
  }
  Chain shifted(double d) const {
    Chain c = *this;
    c.value_ += d * value_;
    return c;
  }
  double get() const { return helper(); }

 private:
  double helper() const { return value_ * value_; }
  double value_ = 2;
};
inline double f(const double* x) {
  Chain c;
  c.scale(x[0]).scale(x[1]);
  return c.shifted(x[2]).scale(x[3]).get() + c.get();
}
