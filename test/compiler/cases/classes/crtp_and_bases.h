// Bases hold fields, and one is a template of its derived class.
#pragma once

template <class Derived>
struct Shape {
  double scale;
  double area() const { return scale * static_cast<const Derived*>(this)->raw(); }
};
struct Box : Shape<Box> {
  double w, h;
  double raw() const { return w * h; }
};
struct Named {
  double value = 3;

 protected:
  double twice() const { return 2 * value * value; }
};
struct Hiding : Named {
  double value = 5;
  double both() const { return twice() * value; }
};
inline double f(const double* x) {
  Box box{{x[0]}, x[1], x[2]};
  Hiding h;
  h.value *= x[3];
  h.Named::value += x[0];
  return box.area() * h.both();
}
