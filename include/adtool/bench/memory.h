// Measures which tensors a step holds and when, by building and running a program, and shows that.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "adtool/bench/bench.h"

namespace adtool::bench {

// Of one example. Bytes are those of tensors that the step made: its arguments do not count.
struct StepMemory {
  struct Operator {
    std::string name;
    std::string place, source;  // the model's line, and its text; empty if unknown
    std::int64_t bytes = 0;     // the most that is held while it runs
  };

  // Tensors of one type, from one line, that are held between the passes.
  struct Saved {
    Operator maker;
    std::string type;
    std::int64_t count = 0, bytes_each = 0;
  };

  [[nodiscard]] const Operator& peak() const;
  [[nodiscard]] std::int64_t saved_bytes() const;

  std::string title;
  std::vector<Operator> operators;  // at least one
  std::size_t forward_operators = 0;
  std::vector<Saved> saved;  // the largest first
};

// Throws std::runtime_error, after the compilers or the program have printed their errors.
std::vector<StepMemory> measure_memory(Options options);

std::string bytes_text(std::int64_t bytes);
std::string memory_text(const std::vector<StepMemory>& steps);

// Every page starts so.
inline constexpr const char* kPageOpening = "<!doctype html>\n<!-- Written by `adtool explain`. -->\n";

// A page that needs no other file. `explanation` is that of the compiler.
std::string explanation_page(const std::string& model, const std::string& explanation,
                             const std::vector<StepMemory>& steps);

}  // namespace adtool::bench
