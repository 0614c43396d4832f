// A class owns a vector and hands out references into it.
#pragma once

#include <cassert>
#include <vector>

class Matrix {
 public:
  Matrix(int rows, int columns) : rows_(rows), columns_(columns), data_(rows * columns, 0.0) {}
  double& operator()(int i, int j) {
    assert(i < rows_);
    return data_[i * columns_ + j];
  }
  double operator()(int i, int j) const { return data_[i * columns_ + j]; }
  Matrix operator*(const Matrix& o) const {
    Matrix r(rows_, o.columns_);
    for (int i = 0; i < rows_; ++i)
      for (int j = 0; j < o.columns_; ++j)
        for (int k = 0; k < columns_; ++k) r(i, j) += (*this)(i, k) * o(k, j);
    return r;
  }

 private:
  int rows_, columns_;
  std::vector<double> data_;
};
inline double f(const double* x) {
  Matrix m(2, 2);
  for (int i = 0; i < 4; ++i) m(i / 2, i % 2) = x[i];
  Matrix p = m;
  for (int n = 0; n < 2; ++n) p = p * m;
  return p(0, 1) * p(1, 1);
}
