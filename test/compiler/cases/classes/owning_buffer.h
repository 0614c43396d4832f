// A class allocates in its constructor and frees in its destructor.
#pragma once

class Buffer {
 public:
  explicit Buffer(int n) : n_(n), data_(new double[n]()) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { delete[] data_; }
  double& operator[](int i) { return data_[i]; }
  int size() const { return n_; }

 private:
  int n_;
  double* data_;
};
inline double f(const double* x) {
  Buffer b(4);
  for (int i = 0; i < b.size(); ++i) b[i] += x[i] * (i > 0 ? b[i - 1] : 1.5);
  return b[3] * b[1];
}
