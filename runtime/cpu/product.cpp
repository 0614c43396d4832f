// Matrix products: the BLAS for large matrices, and our own kernel for small or thin ones.
#include <algorithm>
#include <climits>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

// Every BLAS has the Fortran interface. The last two arguments are the lengths of the first two.
extern "C" {
void sgemm_(const char* transpose_a, const char* transpose_b, const int* m, const int* n, const int* k,
            const float* alpha, const float* a, const int* lda, const float* b, const int* ldb,
            const float* beta, float* c, const int* ldc, std::size_t, std::size_t);
void dgemm_(const char* transpose_a, const char* transpose_b, const int* m, const int* n, const int* k,
            const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
            const double* beta, double* c, const int* ldc, std::size_t, std::size_t);
}

namespace ad::detail::cpu {
namespace {

// A BLAS copies both operands and clears the result first, which pays only when all three sizes are above
// this.
constexpr std::int64_t kMostForOwnKernel = 384;
// Threads take multiples of these, which are whole tiles for every instruction set.
constexpr std::int64_t kRowUnit = 12;
constexpr std::int64_t kColumnUnit = 32;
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
void multiply_with_blas(const Product<T>& product) {
  if (product.addend != nullptr && product.addend != product.out) {
    parallel_each(product.m, product.n, [&](std::int64_t row) {
      std::copy_n(product.addend + row * product.addend_stride, product.n, product.out + row * product.n);
    });
  }
  // A row-major product is the column-major product of the transposes, in the other order.
  const char* transpose_a = product.a.column_stride == 1 ? "N" : "T";
  const char* transpose_b = product.b.column_stride == 1 ? "N" : "T";
  const auto m = static_cast<int>(product.m);
  const auto n = static_cast<int>(product.n);
  const auto k = static_cast<int>(product.k);
  const auto lda = static_cast<int>(std::max(product.a.row_stride, product.a.column_stride));
  const auto ldb = static_cast<int>(std::max(product.b.row_stride, product.b.column_stride));
  const T alpha = 1;
  const T beta = product.addend != nullptr ? 1 : 0;
  if constexpr (sizeof(T) == sizeof(float)) {
    sgemm_(transpose_b, transpose_a, &n, &m, &k, &alpha, product.b.data, &ldb, product.a.data, &lda, &beta,
           product.out, &n, 1, 1);
  } else {
    dgemm_(transpose_b, transpose_a, &n, &m, &k, &alpha, product.b.data, &ldb, product.a.data, &lda, &beta,
           product.out, &n, 1, 1);
  }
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

template <class T, class ProductAt>
void multiply_with_own_kernel(const ProductCall& call, ProductAt product_at) {
  const auto multiply = kernels<T>().product;
  const bool by_rows = call.m > call.n;
  const std::int64_t unit = by_rows ? kRowUnit : kColumnUnit;
  const std::int64_t units = divide_up(by_rows ? call.m : call.n, unit);
  const std::int64_t cost = unit * (by_rows ? call.n : call.m) * call.k / kProductsPerOperation;
  const Scratch workspace(threads_for(call.batch * units, cost) * kProductWorkspaceBytes);
  parallel_for(call.batch * units, cost, [&](std::int64_t begin, std::int64_t end, Worker worker) {
    while (begin < end) {
      const std::int64_t first = begin % units;
      const std::int64_t count = std::min(units - first, end - begin);
      multiply(part_of(product_at(begin / units), by_rows, first * unit, (first + count) * unit),
               workspace.as<char>() + worker.index * kProductWorkspaceBytes);
      begin += count;
    }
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
    if (std::min({call.m, call.n, call.k}) > kMostForOwnKernel &&
        std::max({call.m, call.n, call.k, call.a.leading, call.b.leading}) <= INT_MAX) {
      for (std::int64_t index = 0; index < call.batch; ++index) multiply_with_blas(product_at(index));
    } else {
      multiply_with_own_kernel<T>(call, product_at);
    }
    out.finish();
  });
}

}  // namespace ad::detail::cpu
