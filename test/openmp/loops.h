// OpenMP loops of every kind. Each array has n * n + 8 elements.
#pragma once

#include <ad/annotations.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

AD_DIFFERENTIABLE inline void elementwise(const double* x, const double* w, double* y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) y[i] = std::sin(x[i]) * w[i];
}

AD_DIFFERENTIABLE inline void reduction(const double* x, const double* w, double* y, int n) {
  const double scale = w[0] * w[1];
  double sum = 0, squares = 1;
  int count = 1;
#pragma omp parallel for reduction(+ : sum, squares, count) schedule(dynamic, 2)
  for (int i = 0; i < n; ++i) {
    if (x[i] < -0.5) continue;
    sum += std::exp(scale * x[i]);
    squares = squares + x[i] * x[i];
    ++count;
  }
  y[0] = sum / squares / count;
}

AD_DIFFERENTIABLE inline void matrix_vector(const double* x, const double* w, double* y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < n; ++j) sum += w[i * n + j] * x[j];
    y[i] = std::tanh(sum);
  }
}

AD_DIFFERENTIABLE inline void stencil(const double* x, const double* w, double* y, int n) {
#pragma omp parallel for
  for (int i = 1; i < n - 1; ++i) y[i] = w[0] * (x[i - 1] - 2 * x[i] * x[i] + x[i + 1]);
}

AD_DIFFERENTIABLE inline void heat(const double* x, const double* w, double* y, int n) {
  std::vector<double> u(x, x + n * n), next(u);
  const double rate = 0.1 * w[0];
  for (int step = 0; step < 3; ++step) {
#pragma omp parallel for collapse(2)
    for (int i = 1; i < n - 1; ++i) {
      for (int j = 1; j < n - 1; ++j) {
        const int k = i * n + j;
        next[k] = u[k] + rate * (u[k - 1] + u[k + 1] + u[k - n] + u[k + n] - 4 * u[k]);
      }
    }
    std::swap(u, next);
  }
  for (int k = 0; k < n * n; ++k) y[k] = u[k];
}

AD_DIFFERENTIABLE inline void gather(const double* x, const double* w, double* y, int n) {
  std::vector<int> from(n), to(n);
  for (int i = 0; i < n; ++i) from[i] = i % 3, to[i] = n - 1 - i;
#pragma omp parallel for
  for (int i = 0; i < n; ++i) y[to[i]] = x[from[i]] * x[i] * w[0];
}

AD_DIFFERENTIABLE inline void scatter(const double* x, const double* w, double* y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
#pragma omp atomic
    y[i % 3] += std::cos(x[i]) * w[i];
  }
}

struct Point {
  double x, y;
};

inline Point pull(const Point& a, const Point& b) {
  const double soft = 1 / std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + 0.5);
  return {(b.x - a.x) * soft, (b.y - a.y) * soft};
}

AD_DIFFERENTIABLE inline void bodies(const double* x, const double* w, double* y, int n) {
  std::vector<Point> points(n);
  for (int i = 0; i < n; ++i) points[i] = {x[i], w[i]};
#pragma omp parallel for
  for (std::size_t i = 0; i < points.size(); ++i) {
    Point force{0, 0};
    for (const Point& other : points) {
      const Point part = pull(points[i], other);
      force.x += part.x;
      force.y += part.y;
    }
    y[i] = force.x * force.y;
  }
}

AD_DIFFERENTIABLE inline void private_variables(const double* x, const double* w, double* y, int n) {
  int i, j;
  double state, history[3], start = w[0];
#pragma omp parallel for private(j, state, history) firstprivate(start)
  for (i = 0; i < n; i++) {
    state = x[i] * start;
    for (j = 0; j < 3; j++) state = history[j] = std::sin(state + w[j]);
    while (state * state < 2) state += 0.4 + 0.1 * history[1];
    y[i] = state * history[0];
  }
}

AD_DIFFERENTIABLE inline void region(const double* x, const double* w, double* y, int n) {
  double total = 0;
#pragma omp parallel
  {
    double part = 0;
#pragma omp for nowait
    for (int i = 0; i < n; ++i) part += x[i] * std::exp(w[n - 1 - i]);
#pragma omp critical
    total += part;
  }
  y[0] = total * total;
}

AD_DIFFERENTIABLE inline void strides(const double* x, const double* w, double* y, int n) {
#pragma omp parallel for
  for (int i = 1; i <= n; i += 3) y[i] = x[i] * x[i + 1];
#pragma omp parallel for
  for (int i = n - 1; i >= 0; --i) y[i] *= w[i];
  const std::size_t size = n;
#pragma omp parallel for
  for (std::size_t start = 2; start < size; start += 4) {
    for (std::size_t i = start; i < std::min(start + 4, size); ++i) y[i] += x[i] * x[i];
  }
}

struct Layer {
  std::vector<std::vector<double>> weights;
  std::vector<double> bias;
  double gain;
};

inline double neuron(const std::vector<double>& weights, std::span<const double> input) {
  double sum = 0;
  for (std::size_t j = 0; j < weights.size(); ++j) sum += std::sin(weights[j] * input[j]);
  return sum;
}

inline void apply(const Layer& layer, const double* input, double* output, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    double sum = layer.bias[i];
    for (int j = 0; j < n; ++j) sum += layer.weights[i][j] * input[j];
    output[i] = layer.gain * sum * sum;
  }
}

inline double score(const Layer& layer, const double* input) {
  double sum = 0;
  for (const std::vector<double>& row : layer.weights) sum += neuron(row, {input, row.size()});
  return layer.gain * sum;
}

inline Layer layer_of(const double* w, int n) {
  Layer layer{{}, std::vector<double>(w, w + n), w[1]};
  for (int i = 0; i < n; ++i) layer.weights.emplace_back(w + i * n, w + i * n + n);
  return layer;
}

AD_DIFFERENTIABLE inline void fields(const double* x, const double* w, double* y, int n) {
  apply(layer_of(w, n), x, y, n);
}

AD_DIFFERENTIABLE inline void batch(const double* x, const double* w, double* y, int n) {
  const Layer layer = layer_of(w, n);
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int sample = 0; sample < n; ++sample) loss += score(layer, x + sample * n);
  y[0] = loss;
}

// The struct is the iteration's own, but what it points to is not.
struct Window {
  const double* start;
  int length;
};

AD_DIFFERENTIABLE inline void views(const double* x, const double* w, double* y, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    const Window window{x + i / 4, 3};
    double sum = 0;
    for (int j = 0; j < window.length; ++j) sum += window.start[j] * w[i];
    y[i] = sum * sum;
  }
}

AD_DIFFERENTIABLE inline void lanes(const double* x, const double* w, double* y, int n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; ++i) {
    y[i] = x[i] * w[i];
    sum += x[i];
  }
  y[n] = sum * sum;
}

// None of these can be reversed on threads.
AD_DIFFERENTIABLE inline void one_thread(const double* x, const double* w, double* y, int n) {
  double highest = -10, product = 1, last = 0;
#pragma omp parallel for reduction(max : highest)
  for (int i = 0; i < n; ++i) highest = std::max(highest, x[i]);
#pragma omp parallel for reduction(* : product)
  for (int i = 0; i < n; ++i) product *= 1 + 0.1 * w[i];
#pragma omp parallel for lastprivate(last)
  for (int i = 0; i < n; ++i) last = x[i] * w[i];
  const int ahead = n / 2 + 1;
#pragma omp simd
  for (int i = 0; i < n; ++i) y[i] = y[i + ahead] * x[i];
  y[0] += highest * product + last;
}
