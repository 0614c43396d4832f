// Objects of two classes live on the heap behind base pointers.
#pragma once

#include <cmath>
#include <memory>
#include <vector>

struct Layer {
  virtual ~Layer() = default;
  virtual double apply(double v) = 0;
};
struct Gain : Layer {
  explicit Gain(double g) : gain(g) {}
  double apply(double v) override {
    gain *= 1.1;
    return gain * v;
  }
  double gain;
};
struct Mix : Layer {
  Mix(double a, double b) : weights{a, b} {}
  double apply(double v) override { return weights[0] * std::sin(v) + weights[1]; }
  std::vector<double> weights;
};
inline double f(const double* x) {
  std::vector<std::unique_ptr<Layer>> layers;
  layers.push_back(std::make_unique<Gain>(x[0]));
  layers.push_back(std::make_unique<Mix>(x[1], x[2]));
  double v = x[3];
  for (int n = 0; n < 2; ++n)
    for (auto& layer : layers) v = layer->apply(v);
  return v;
}
