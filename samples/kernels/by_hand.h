// Backward passes of the functions in shapes.cu, written by hand for speed. They add into the inputs'
// adjoints. With `clears` they also leave zeros in the output's, as a generated pass does. Sizes are
// multiples of 4, and rows of the norms and of softmax have kColumns numbers.
#pragma once

namespace by_hand {

constexpr int kColumns = 1024;

void swiglu(const float* gate, const float* up, int n, float* d_gate, float* d_up, float* d_y, bool clears);
void bias(const float* y, int rows, float* d_x, float* d_bias, float* d_y, bool clears);
void dot(const float* a, const float* b, int n, float* d_a, float* d_b, const float* d_result);
void softmax(const float* y, int rows, float* d_x, float* d_y, bool clears);
// Without `d_bias` it is an RMS norm.
void norm(const float* x, const float* weight, int rows, float* d_x, float* d_weight, float* d_bias,
          float* d_y, bool clears);
void rotary(int positions, int pairs, float* d_x, float* d_y, bool clears);
void stencil(const float* u, int n, float* d_u, float* d_next, bool clears);
void gather(const int* ids, int count, int width, float* d_table, float* d_y, bool clears);
// Of square matrices whose size is a multiple of 16.
void product(const float* a, const float* b, int size, float* d_a, float* d_b, float* d_c, bool clears);
// Of a multiple of 128 bodies.
void forces(const float* bodies, int n, float* d_bodies, float* d_forces, bool clears);

}  // namespace by_hand
