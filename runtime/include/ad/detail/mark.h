// The part of a Tensor handle that says where on the tape its value stands.
#pragma once

#include <cstdint>
#include <utility>

namespace ad::detail {

// While a tape records, a copy gets a slot of its own, joined to the original's by an identity node, so
// each C++ variable has its own adjoint. At any other time, and inside an operator, a copy is unmarked.
// A mark that has outlived its tape names no slot.
class Mark {
 public:
  Mark() = default;
  Mark(const Mark& other) {
    if (other.tape_ != 0) [[unlikely]] {
      copy_from(other);
    }
  }
  Mark(Mark&& other) noexcept : tape_(std::exchange(other.tape_, 0)), slot_(other.slot_) {}
  Mark& operator=(const Mark& other) {
    if (this != &other) *this = Mark(other);
    return *this;
  }
  Mark& operator=(Mark&& other) noexcept {
    tape_ = std::exchange(other.tape_, 0);
    slot_ = other.slot_;
    return *this;
  }
  ~Mark() = default;

  explicit operator bool() const { return tape_ != 0; }

  // Called by whatever reads or changes the value in a way that the tape cannot follow. `how` is a literal.
  void note_escape(const char* how) const {
    if (tape_ != 0) [[unlikely]] {
      report_escape(how);
    }
  }

 private:
  friend class Graph;

  void copy_from(const Mark& other);
  void report_escape(const char* how) const;

  std::uint32_t tape_ = 0;
  std::uint32_t slot_ = 0;
};

// Tensor befriends this, and keeps its mark in `mark_`.
struct MarkAccess {
  template <class Handle>
  static auto& of(Handle& handle) {
    return handle.mark_;
  }
};

class Graph;

// Nothing is recorded on this thread, and no escape is noted, while one of these lives.
class PauseRecording {
 public:
  PauseRecording() noexcept;
  PauseRecording(const PauseRecording&) = delete;
  PauseRecording& operator=(const PauseRecording&) = delete;
  ~PauseRecording();

 private:
  Graph* graph_;
};

}  // namespace ad::detail
