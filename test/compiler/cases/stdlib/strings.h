// A string chooses the operations, and names the objects.
#pragma once

#include <string>
#include <utility>
#include <vector>

struct Body {
  std::string name;
  double mass;
  Body(std::string n, double m) : name(std::move(n)), mass(m * m) {}
};

inline double rpn(const std::string& code, const double* x) {
  std::vector<double> s;
  for (char c : code) {
    if (c >= '0' && c <= '3')
      s.push_back(x[c - '0']);
    else {
      double b = s.back();
      s.pop_back();
      s.back() = c == '+' ? s.back() + b : s.back() * b;
    }
  }
  return s[0];
}

inline double f(const double* x) {
  std::vector<Body> v{{"a", x[0]}, {"b", x[1]}};
  double r = 1;
  for (const auto& b : v) r *= b.name == "a" ? b.mass : b.mass + 1;
  return r * rpn("01*2+3*", x);
}
