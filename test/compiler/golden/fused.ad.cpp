// The derivatives of fused.h, written by adtool.
#include "fused.ad.h"

double repulsion_forward(const std::vector<double>& at, RepulsionSaved& /*saved*/) {
  return repulsion(at);
}

double repulsion_vjp(const std::vector<double>& at, double d_result, std::vector<double>& d_at) {
  ad::grow(d_at, at.size());
  const int n = static_cast<int>(at.size());
  double energy = 0;
  const double d_energy = d_result / n;
  for (int i = 0; i < n; ++i) {
    double d_at_i = 0;
    for (int j = 0; j < i; ++j) {
      const double gap = at[i] - at[j];
      const double exp_out = std::exp(-gap * gap);
      energy += exp_out;

      // energy += std::exp(-gap * gap);
      const double d_gap = -d_energy * exp_out * (2 * gap);

      // const double gap = at[i] - at[j];
      d_at_i += d_gap;
      d_at[j] -= d_gap;
    }
    if (0 < i) d_at[i] += d_at_i;
  }
  return energy / n;
}

void repulsion_backward(const std::vector<double>& at, double d_result, std::vector<double>& d_at) {
  repulsion_vjp(at, d_result, d_at);
}

double diffuse_forward(const std::vector<double>& start, double rate, int steps, DiffuseSaved& saved) {
  saved = {};
  const int n = static_cast<int>(start.size());
  std::vector<double> now = start;
  std::vector<double> next = start;
  saved.sum.reserve(ad::trip_count(0, steps) * ad::trip_count(1, n - 1));
  for (int t = 0; t < steps; ++t) {
    double* saved_sum = saved.sum.push(ad::trip_count(1, n - 1));
    for (int i = 1; i < n - 1; ++i) {
      saved_sum[i - 1] = now[i - 1] - 2 * now[i] + now[i + 1];
      next[i] = now[i] + rate * saved_sum[i - 1];
    }
    std::swap(now, next);
  }
  saved.next_size = next.size();
  saved.now_size = now.size();
  return now[n / 2];
}

void diffuse_backward(const std::vector<double>& start, double rate, int steps, DiffuseSaved saved,
                      double d_result, std::vector<double>& d_start, double& d_rate) {
  ad::Row<double> d_sum_row;
  ad::grow(d_start, start.size());
  const int n = static_cast<int>(start.size());
  std::vector<double> d_now(saved.now_size);
  std::vector<double> d_next(saved.next_size);

  // return now[n / 2];
  d_now[n / 2] += d_result;

  for (int t = steps - 1; t >= 0; --t) {
    // std::swap(now, next);
    std::swap(d_now, d_next);

    double* saved_sum = saved.sum.pop(ad::trip_count(1, n - 1));
    double d_rate_total = 0;
    d_sum_row.cover(1, n - 1, 2);
    for (int i = 1; i < n - 1; ++i) {
      // next[i] = now[i] + rate * (now[i - 1] - 2 * now[i] + now[i + 1]);
      const double d_new_next_i = d_next[i];
      d_next[i] = 0;
      d_rate_total += d_new_next_i * saved_sum[i - 1];
      const double d_sum = d_new_next_i * rate;
      d_sum_row[i] = d_sum;
      d_now[i] += d_new_next_i - d_sum * 2;
    }
    if (1 < n - 1) {
      for (int i = 0; i < n; ++i) d_now[i] += d_sum_row[i + 1] + d_sum_row[i - 1];
    }
    d_rate += d_rate_total;
  }

  // std::vector<double> next = start;
  ad::accumulate(d_start, d_next);

  // std::vector<double> now = start;
  ad::accumulate(d_start, d_now);
}

double repulsion_grad(const std::vector<double>& at, std::vector<double>& d_at) {
  return repulsion_vjp(at, 1, d_at);
}

double diffuse_vjp(const std::vector<double>& start, double rate, int steps, double d_result,
                   std::vector<double>& d_start, double& d_rate) {
  DiffuseSaved saved;
  double result = diffuse_forward(start, rate, steps, saved);
  diffuse_backward(start, rate, steps, std::move(saved), d_result, d_start, d_rate);
  return result;
}

double diffuse_grad(const std::vector<double>& start, double rate, int steps, std::vector<double>& d_start,
                    double& d_rate) {
  DiffuseSaved saved;
  double result = diffuse_forward(start, rate, steps, saved);
  diffuse_backward(start, rate, steps, std::move(saved), 1, d_start, d_rate);
  return result;
}
