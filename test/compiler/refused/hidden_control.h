// Code runs where the source shows no call of it.
#pragma once

#include <csetjmp>
#include <cstddef>

struct Pooled {
  double value;
  static void* operator new(std::size_t) {
    static double pool[1];
    return pool;
  }
};

inline std::jmp_buf place;

inline void double_it(double** value) {
  **value *= 2;
}

inline double f(const double* x) {
  double r = x[0];
  if (setjmp(place) != 0) return r;  // refused here
  {
    double* p __attribute__((cleanup(double_it))) = &r;  // refused here
    *p *= x[1];
  }
  return r * (new Pooled{x[2]})->value;  // refused here
}
