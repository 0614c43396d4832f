// One pointer leads to the input, and so to the caller's direction, or to a local array.
inline double f(const double* x) {
  const double squares[4] = {x[0] * x[0], x[1] * x[1], x[2] * x[2], x[3] * x[3]};
  const double* chosen = x[0] > 0 ? x : squares;
  double total = chosen[0] * chosen[1] * x[2];
  const double* tables[] = {squares, x};
  for (const double* table : tables) total += table[2] * table[3] * total;
  return total;
}
