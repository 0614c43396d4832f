// Matrix products: the BLAS for large matrices, and our own kernel for small or thin ones.
#include <algorithm>
#include <climits>
#include <utility>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

// Every BLAS has the Fortran interface. The last arguments are the lengths of the strings.
extern "C" {
void sgemm_(const char* transpose_a, const char* transpose_b, const int* m, const int* n, const int* k,
            const float* alpha, const float* a, const int* lda, const float* b, const int* ldb,
            const float* beta, float* c, const int* ldc, std::size_t, std::size_t);
void dgemm_(const char* transpose_a, const char* transpose_b, const int* m, const int* n, const int* k,
            const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
            const double* beta, double* c, const int* ldc, std::size_t, std::size_t);
void sgemv_(const char* transpose, const int* m, const int* n, const float* alpha, const float* a,
            const int* lda, const float* x, const int* x_stride, const float* beta, float* y,
            const int* y_stride, std::size_t);
void dgemv_(const char* transpose, const int* m, const int* n, const double* alpha, const double* a,
            const int* lda, const double* x, const int* x_stride, const double* beta, double* y,
            const int* y_stride, std::size_t);
}

namespace ad::detail::cpu {
namespace {

// A BLAS copies both operands and clears the result first, which pays only when all three sizes are large.
constexpr std::int64_t kMostForOwnKernel = 128;
constexpr std::int64_t kMostForOwnVectorKernel = 32;
// Threads take multiples of these, which are whole tiles for every instruction set.
constexpr std::int64_t kRowUnit = 12;
constexpr std::int64_t kColumnUnit = 32;
// A task of rows packs all of B again, so it must be long. One of columns repeats little.
constexpr std::int64_t kRowsInTask = 768;
constexpr std::int64_t kColumnsInTask = 256;
constexpr std::int64_t kProductsPerOperation = 16;

std::int64_t extent(const MatrixBatch& x, std::int64_t batch, std::int64_t rows, std::int64_t columns) {
  if (x.column_major) std::swap(rows, columns);
  return (batch - 1) * x.batch_stride + (rows - 1) * x.leading + columns;
}

template <class T>
Strided<T> matrix_of(const T* data, const MatrixBatch& x, std::int64_t index) {
  const Strided<T> row_major = {data + index * x.batch_stride, x.leading, 1};
  return x.column_major ? row_major.transposed() : row_major;
}

template <class T>
int leading_of(Strided<T> x) {
  return static_cast<int>(std::max(x.row_stride, x.column_stride));
}

// out [rows] += matrix [rows, depth] vector
template <class T>
void multiply_vector(Strided<T> matrix, int rows, int depth, const T* vector, int stride, T* out) {
  const auto gemv = std::get < sizeof(T) == sizeof(double) > (std::pair(&sgemv_, &dgemv_));
  const bool is_row_major = matrix.column_stride == 1;
  const int leading = leading_of(matrix);
  const T alpha = 1;
  const int one = 1;
  gemv(is_row_major ? "T" : "N", is_row_major ? &depth : &rows, is_row_major ? &rows : &depth, &alpha,
       matrix.data, &leading, vector, &stride, &alpha, out, &one, 1);
}

template <class T>
void multiply_with_blas(const Product<T>& product) {
  if (product.addend != nullptr && product.addend != product.out) {
    parallel_each(product.m, product.n, [&](std::int64_t row) {
      std::copy_n(product.addend + row * product.addend_stride, product.n, product.out + row * product.n);
    });
  }
  const Strided<T> a = product.a;
  const Strided<T> b = product.b;
  const auto m = static_cast<int>(product.m);
  const auto n = static_cast<int>(product.n);
  const auto k = static_cast<int>(product.k);
  const T alpha = 1;
  const T beta = product.addend != nullptr ? 1 : 0;
  if (m == 1 || n == 1) {
    // Some BLAS multiply by a beta of 0, which would keep a NaN that lies in new memory.
    if (product.addend == nullptr) std::fill_n(product.out, m * n, 0);
    if (n == 1) return multiply_vector<T>(a, m, k, b.data, static_cast<int>(b.row_stride), product.out);
    return multiply_vector<T>(b.transposed(), n, k, a.data, static_cast<int>(a.column_stride), product.out);
  }
  // A row-major product is the column-major product of the transposes, in the other order.
  const auto gemm = std::get < sizeof(T) == sizeof(double) > (std::pair(&sgemm_, &dgemm_));
  const int lda = leading_of(a);
  const int ldb = leading_of(b);
  gemm(b.column_stride == 1 ? "N" : "T", a.column_stride == 1 ? "N" : "T", &n, &m, &k, &alpha, b.data, &ldb,
       a.data, &lda, &beta, product.out, &n, 1, 1);
}

bool suits_blas(const ProductCall& call) {
  if (std::max({call.m, call.n, call.k, call.a.leading, call.b.leading}) > INT_MAX) return false;
  if (call.k > kLongSum && call.dtype != kFloat64) return false;
  const bool has_vector = call.m == 1 || call.n == 1;
  if (has_vector) return std::min(call.m * call.n, call.k) > kMostForOwnVectorKernel;
  return std::min({call.m, call.n, call.k}) > kMostForOwnKernel;
}

// Rows, or columns, from `begin` to `end` of the result.
template <class T>
Product<T> part_of(Product<T> product, bool by_rows, std::int64_t begin, std::int64_t end) {
  const std::int64_t row = by_rows ? begin : 0;
  const std::int64_t column = by_rows ? 0 : begin;
  std::int64_t& size = by_rows ? product.m : product.n;
  size = std::min(end, size) - begin;
  product.a.data = product.a.at(row, 0);
  product.b.data = product.b.at(0, column);
  product.out += row * product.out_stride + column;
  if (product.addend != nullptr) product.addend += row * product.addend_stride + column;
  return product;
}

// Each task takes a part of one product along its longer side.
template <class T, class ProductAt>
void multiply_with_own_kernel(const ProductCall& call, ProductAt product_at) {
  const auto multiply = kernels<T>().product;
  const bool by_rows = call.m > call.n;
  const std::int64_t length = by_rows ? call.m : call.n;
  const std::int64_t unit = by_rows ? kRowUnit : kColumnUnit;
  const std::int64_t units = divide_up(length, unit);
  const std::int64_t cost = unit * (by_rows ? call.n : call.m) * call.k / kProductsPerOperation;
  const int threads = threads_for(call.batch * units, cost);
  const std::int64_t shares = divide_up(threads, call.batch);
  const std::int64_t rounds =
      threads == 1 ? 1 : divide_up(length, shares * (by_rows ? kRowsInTask : kColumnsInTask));
  const std::int64_t parts = std::min(units, shares * rounds);
  const Scratch workspace(threads * kProductWorkspaceBytes);
  parallel_tasks(call.batch * parts, threads, [&](std::int64_t task, Worker worker) {
    const std::int64_t part = task % parts;
    multiply(part_of(product_at(task / parts), by_rows, units * part / parts * unit,
                     units * (part + 1) / parts * unit),
             workspace.as<char>() + worker.index * kProductWorkspaceBytes);
  });
}

}  // namespace

void CpuBackend::product(const ProductCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const WideInput<T> a(call.dtype, call.a.data, extent(call.a, call.batch, call.m, call.k));
    const WideInput<T> b(call.dtype, call.b.data, extent(call.b, call.batch, call.k, call.n));
    const WideInput<T> bias(call.dtype, call.bias, call.n);
    const WideOutput<T> out(call.dtype, call.out, call.batch * call.m * call.n);
    const auto product_at = [&](std::int64_t index) -> Product<T> {
      const std::int64_t at = index * call.m * call.n;
      return {call.m,
              call.n,
              call.k,
              matrix_of(a.data(), call.a, index),
              matrix_of(b.data(), call.b, index),
              out.data(at),
              call.n,
              call.bias != nullptr ? bias.data() : out.addend(at),
              call.bias != nullptr ? 0 : call.n};
    };
    if (suits_blas(call)) {
      for (std::int64_t index = 0; index < call.batch; ++index) multiply_with_blas(product_at(index));
    } else {
      multiply_with_own_kernel<T>(call, product_at);
    }
    out.finish();
  });
}

}  // namespace ad::detail::cpu
