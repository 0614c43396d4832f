// The energy of one spring.
#pragma once

inline double spring(double gap) {
  return gap * gap;
}
