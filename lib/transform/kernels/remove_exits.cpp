// A backward kernel enters each block from its end, so no block may have another way out.
#include <algorithm>
#include <iterator>
#include <utility>

#include "transform/kernels/flatten.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

// The exits that go to one place.
class Exits {
 public:
  Exits(Module& module, int label, bool continues, std::string flag_name)
      : module_(module), label_(label), continues_(continues), flag_name_(std::move(flag_name)) {}

  // With `is_noted`, the flag tells afterwards whether one was taken.
  void remove(Block& block, bool is_noted) {
    const auto first = std::ranges::find_if(block, [&](const Statement& each) { return has_one(each); });
    if (first == block.end()) return;
    Block rest(std::make_move_iterator(first + 1), std::make_move_iterator(block.end()));
    block.erase(first + 1, block.end());
    Statement& last = block.back();
    if (last.kind == StatementKind::kExit) {
      block.pop_back();
      if (is_noted) block.push_back(assign(flag(), literal(bool_type(), "true")));
      return;
    }
    if (last.kind == StatementKind::kLoop) {
      stop(last);
    } else {
      if (ends_in_one(last.body) || ends_in_one(last.otherwise))
        append(ends_in_one(last.body) ? last.otherwise : last.body, std::exchange(rest, {}));
      remove(last.body, is_noted || !rest.empty());
      remove(last.otherwise, is_noted || !rest.empty());
      if (last.body.empty()) {
        last.value = unary("!", last.value);
        std::swap(last.body, last.otherwise);
      }
    }
    remove(rest, is_noted);
    if (!rest.empty()) block.push_back(branch(unary("!", flag()), std::move(rest)));
  }

  // Lets the loop end after an iteration that takes one.
  void stop(Statement& loop) {
    if (!has_one(loop)) return;
    const auto is_own = [&](const Statement& step) {
      return step.target && step.target->variable == loop.variable && loop.variable != nullptr;
    };
    if (!std::ranges::all_of(loop.otherwise, is_own)) append(loop.body, std::exchange(loop.otherwise, {}));
    remove(loop.body, true);
    loop.value = loop.value ? compare("&&", unary("!", flag()), loop.value) : unary("!", flag());
  }

  void declare_flag(Block& out) const {
    if (flag_ != nullptr) out.insert(out.begin(), declare(flag_, literal(bool_type(), "false")));
  }

 private:
  [[nodiscard]] bool is_one(const Statement& each) const {
    return each.kind == StatementKind::kExit && each.label == label_ && (each.op == "continue") == continues_;
  }

  [[nodiscard]] bool has_one(const Statement& statement) const {
    return any_statement(statement, [&](const Statement& each) { return is_one(each); });
  }

  [[nodiscard]] bool ends_in_one(const Block& block) const {
    if (block.empty()) return false;
    const Statement& last = block.back();
    return is_one(last) ||
           (last.kind == StatementKind::kIf && ends_in_one(last.body) && ends_in_one(last.otherwise));
  }

  ExprPtr flag() {
    if (flag_ == nullptr) flag_ = module_.local(flag_name_, bool_type());
    return use(flag_);
  }

  Module& module_;
  int label_;
  bool continues_;
  std::string flag_name_;
  const Variable* flag_ = nullptr;
};

}  // namespace

void remove_exits(Module& module, Block& body) {
  for_each_block(body, [&](Block& block) {
    Block out;
    for (Statement& each : block) {
      Block own;
      if (each.kind == StatementKind::kLoop) {
        Exits continues(module, each.label, true, "skipped");
        continues.remove(each.body, false);
        continues.declare_flag(each.body);
        Exits breaks(module, each.label, false, "stopped");
        breaks.stop(each);
        breaks.declare_flag(own);
        own.push_back(std::move(each));
      } else if (each.kind == StatementKind::kScope) {
        own = std::move(each.body);
        for_each_block(own, [&](Block& inner) {
          for (Statement& exit : inner) {
            if (exit.kind == StatementKind::kExit && exit.label == each.label) exit.op = "break";
          }
        });
        Exits exits(module, each.label, false, "left");
        exits.remove(own, false);
        exits.declare_flag(own);
      } else {
        own.push_back(std::move(each));
      }
      append(out, std::move(own));
    }
    block = std::move(out);
  });
}

}  // namespace adtool::transform::kernels
