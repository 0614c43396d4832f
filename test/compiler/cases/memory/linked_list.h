// A list is built on the heap and walked.
#pragma once

struct Node {
  double value;
  Node* next;
};
inline double fold(const Node* node) {
  return node == nullptr ? 1 : node->value * fold(node->next) + 1;
}
inline double f(const double* x) {
  Node* head = nullptr;
  for (int i = 0; i < 4; ++i) head = new Node{x[i] * x[0], head};
  double r = fold(head);
  while (head) {
    Node* old = head;
    r += old->value * r * 0.1;
    head = head->next;
    delete old;
  }
  return r;
}
