// A default argument runs once, and the derivative uses the value that it gave.
#define CASE_EFFECT draws

inline long draws = 0;
inline int turn = 0;

inline int draw() {
  ++draws;
  return ++turn;
}

inline double scaled(double t, int factor = draw()) {
  return t * factor;
}

struct Gain {
  explicit Gain(double t, int factor = draw()) : value(t), factor(factor) {}

  double value;
  int factor;
};

inline double f(const double* x) {
  turn = 0;
  const double constant = scaled(2);
  const Gain gain(x[0]);
  return scaled(x[1]) * gain.value * gain.factor + constant * x[2] * x[3];
}
