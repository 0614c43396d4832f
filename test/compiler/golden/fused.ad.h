// The derivatives of fused.h, written by adtool.
#pragma once

#include <ad/core.h>

#include "fused.h"

inline namespace fused_ad {

struct RepulsionSaved {};

struct DiffuseSaved {
  ad::Stack<double> sum;
  std::size_t next_size = 0;
  std::size_t now_size = 0;
};

}  // namespace fused_ad

double repulsion_forward(const std::vector<double>& at, RepulsionSaved& saved);

double repulsion_vjp(const std::vector<double>& at, double d_result, std::vector<double>& d_at);

void repulsion_backward(const std::vector<double>& at, double d_result, std::vector<double>& d_at);

double diffuse_forward(const std::vector<double>& start, double rate, int steps, DiffuseSaved& saved);

void diffuse_backward(const std::vector<double>& start, double rate, int steps, DiffuseSaved saved,
                      double d_result, std::vector<double>& d_start, double& d_rate);
inline void repulsion_backward(const std::vector<double>& at, RepulsionSaved /*saved*/, double d_result,
                               std::vector<double>& d_at) {
  repulsion_backward(at, d_result, d_at);
}

double repulsion_grad(const std::vector<double>& at, std::vector<double>& d_at);

double diffuse_vjp(const std::vector<double>& start, double rate, int steps, double d_result,
                   std::vector<double>& d_start, double& d_rate);

double diffuse_grad(const std::vector<double>& start, double rate, int steps, std::vector<double>& d_start,
                    double& d_rate);
