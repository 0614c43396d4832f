// Turns products into calls of <ad/fused.h>, and moves each down into the one operator that reads its result.
#include <iterator>
#include <optional>
#include <sstream>

#include "optimize/context.h"

namespace adtool::optimize {

using namespace ir;

namespace {

struct Signature {
  const char* parameters;
  const char* rule;
  const char* saved = nullptr;
};

const std::map<std::string, Signature> kFused = {
    {"matmul", {"a b", "a b d_result d_a d_b"}},
    {"linear",
     {"x weight bias addend", "x weight spec:bias spec:addend d_result d_x d_weight d_bias d_addend"}},
    {"linear_relu", {"x weight bias", "x weight spec:bias result d_result d_x d_weight d_bias"}},
    {"feed_forward",
     {"x weight_1 bias_1 weight_2 bias_2 addend",
      "x weight_1 spec:bias_1 weight_2 spec:bias_2 spec:addend saved d_result d_x d_weight_1 d_bias_1 "
      "d_weight_2 "
      "d_bias_2 d_addend",
      "ad::fused::FeedForwardSaved"}},
    {"linear_cross_entropy",
     {"x weight bias target ignore_index reduction",
      "x weight spec:bias target saved d_result d_x d_weight d_bias", "ad::fused::LinearCrossEntropySaved"}}};

std::vector<std::string> words(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

std::vector<ExprPtr> arguments_of(const ExprPtr& call) {
  std::vector<ExprPtr> arguments;
  arguments.reserve(call->operands.size());
  for (std::size_t i = 0; i < call->operands.size(); ++i) arguments.push_back(argument(call, i));
  return arguments;
}

std::vector<ExprPtr> joined(std::vector<ExprPtr> front, std::size_t kept, const ExprPtr& call) {
  const std::vector<ExprPtr> back = arguments_of(call);
  front.resize(kept);
  front.insert(front.end(), back.begin() + 1, back.end());
  return front;
}

bool is_fused(const ExprPtr& call, const std::string& name) {
  return call && call->callee != nullptr && call->callee->scope == "ad::fused" && call->callee->name == name;
}

bool lacks_addend(const ExprPtr& call, const std::string& name) {
  return is_fused(call, name) && is_empty_tensor(arguments_of(call).back());
}

// Whether it returns the result of the statement before its last.
bool ends_in_call(const Block& body) {
  if (body.size() < 2 || body.back().kind != StatementKind::kReturn || !body.back().value) return false;
  const ExprPtr& value = body.back().value;
  const Statement& source = body[body.size() - 2];
  return source.kind == StatementKind::kDeclare && own_call(source) &&
         (value->kind == ExprKind::kMove ? value->operands[0] : value)->variable == source.variable;
}

class Products {
 public:
  explicit Products(Context& context) : context_(context) {}

  void run(const Subject& subject) {
    Function& function = subject.function;
    Block body = function.body;
    mentions_ = count_mentions(body);
    exposed_ = find_exposed(body);
    subject_ = &subject;
    for_each_block(body, [&](Block& block) {
      out_.clear();
      for (Statement& statement : block) {
        if (const ExprPtr call = own_call(statement)) fuse(statement, call);
        out_.push_back(std::move(statement));
      }
      block = std::move(out_);
    });
    bodies_[&function] = std::move(body);
  }

  // The analyses refer to the old bodies until all subjects have run.
  std::vector<Function*> finish(const std::vector<Subject>& subjects) {
    for (const Subject& subject : subjects) subject.function.body = std::move(bodies_[&subject.function]);
    return std::move(added_);
  }

 private:
  ExprPtr fused(const std::string& name, const std::vector<ExprPtr>& arguments, const ExprPtr& original) {
    const Function*& known = functions_[name];
    if (known == nullptr) known = declare_fused(name, arguments);
    context_.changes.rewritten.insert(&subject_->function);
    return Library::call(known, arguments, original->where);
  }

  const Function* declare_fused(const std::string& name, const std::vector<ExprPtr>& arguments) {
    const Signature& signature = kFused.at(name);
    const Type* tensor = arguments[0]->type;
    std::vector<const Variable*> parameters;
    Rule forward{.spelling = "ad::fused::" + name};
    for (const std::string& word : words(signature.parameters)) {
      const Type* type = arguments[parameters.size()]->type;
      Variable* parameter = is_handle(type) ? context_.module.reference(word, type, true, Storage::kParameter)
                                            : context_.module.parameter(word, type);
      parameter->is_constant = word == "target";
      forward.bindings.push_back({.parameter = parameters.size()});
      parameters.push_back(parameter);
    }
    Function* function = context_.library.with_rule(forward.spelling, std::move(parameters), tensor,
                                                    forward.spelling + "_backward", words(signature.rule));
    if (signature.saved == nullptr) return function;
    forward.saved = context_.library.saved(signature.saved, tensor);
    forward.bindings.push_back({.role = Rule::Role::kSaved});
    function->forward_rule = std::move(forward);
    return function;
  }

  // The earlier statement that computes the value, if nothing else reads that and it could run now instead.
  [[nodiscard]] std::optional<std::size_t> movable_source(const ExprPtr& value) const {
    constexpr std::size_t kFarthest = 32;
    if (value->variable == nullptr || mentions_.at(value->variable) != 1) return std::nullopt;
    for (std::size_t back = 1; back <= std::min(kFarthest, out_.size()); ++back) {
      const std::size_t i = out_.size() - back;
      if (out_[i].kind != StatementKind::kDeclare || out_[i].variable != value->variable) continue;
      Mentions read;
      count_mentions(out_[i], read);
      const auto is_passable = [&](const Statement& each) { return leaves_alone(each, read, exposed_); };
      if (own_call(out_[i]) && is_pure(out_[i].value) &&
          std::all_of(out_.begin() + static_cast<std::ptrdiff_t>(i) + 1, out_.end(), is_passable))
        return i;
      break;
    }
    return std::nullopt;
  }

  [[nodiscard]] ExprPtr source_of(const ExprPtr& value) const {
    const std::optional<std::size_t> source = movable_source(value);
    return source ? out_[*source].value : nullptr;
  }

  // Removes the value's statement, whose work `statement` now does.
  void absorb(const ExprPtr& value, Statement& statement) {
    const auto source = std::ranges::find(out_, value->variable, &Statement::variable);
    if (source->origin && statement.origin && !statement.origin->text.starts_with(source->origin->text))
      statement.origin = std::make_shared<Origin>(
          Origin{source->origin->text + ' ' + statement.origin->text, statement.origin->where});
    out_.erase(source);
  }

  void note(const Statement& statement, const std::string& subject, const std::string& reason) {
    context_.decide(subject_->function, Decision::Kind::kFused, place_of(statement), subject, reason);
  }

  // The call with a tensor added to its result, or null if it has no product to do that.
  ExprPtr with_addend(const ExprPtr& call, const ExprPtr& addend) {
    if (!call || call->callee == nullptr) return nullptr;
    if (lacks_addend(call, "linear") || lacks_addend(call, "feed_forward")) {
      std::vector<ExprPtr> arguments = arguments_of(call);
      arguments.back() = addend;
      return fused(call->callee->name, arguments, call);
    }
    const Function* variant = variant_with_addend(*call->callee, addend->type);
    if (variant == nullptr) return nullptr;
    Expr changed = *call;
    changed.callee = variant;
    changed.text = "";
    changed.operands.push_back(address_of(addend));
    return make(std::move(changed));
  }

  const Function* variant_with_addend(const Function& function, const Type* tensor) {
    const auto [known, is_new] = variants_.try_emplace(&function, nullptr);
    const auto body = bodies_.find(&function);
    if (!is_new || body == bodies_.end() || !function.is_transparent() || function.is_checkpointed ||
        !ends_in_call(body->second))
      return known->second;
    const std::size_t last = body->second.size() - 2;
    int returns = 0;
    for_each_statement(
        body->second, [&](const Statement& each) { returns += each.kind == StatementKind::kReturn ? 1 : 0; });
    const Variable* addend = context_.library.tensor_parameter("addend", tensor);
    const ExprPtr sum = returns == 1 ? with_addend(body->second[last].value, named(addend)) : nullptr;
    if (!sum) return nullptr;
    Function draft = function;
    draft.body = body->second;
    draft.body[last].value = sum;
    draft.parameters.push_back(addend);
    Function* variant = copy_of(context_.module, draft, "add_" + function.name);
    context_.changes.decisions[variant] = context_.changes.decisions[&function];
    added_.push_back(variant);
    return known->second = variant;
  }

  void fuse_sum(Statement& statement, const std::vector<ExprPtr>& terms) {
    for (const int side : {1, 0}) {
      const ExprPtr& other = terms[1 - side];
      if (!is_handle(other->type) || !is_place(other)) return;
      const ExprPtr source = source_of(terms[side]);
      const ExprPtr sum = is_handle(terms[side]->type) ? with_addend(source, other) : nullptr;
      if (!sum) continue;
      note(statement,
           "the sum into " +
               (source->callee->has_body ? "the last product of " + source->callee->display : "its product"),
           "the product adds '" + describe(other) + "' before it stores its result");
      statement.value = sum;
      return absorb(terms[side], statement);
    }
  }

  void fuse_linear(Statement& statement, const ExprPtr& call) {
    std::vector<ExprPtr> arguments = arguments_of(call);
    const ExprPtr x = arguments[0];
    arguments.push_back(zero(call->type));
    statement.value = fused("linear", arguments, call);
    const ExprPtr activation = source_of(x);
    if (operator_of(activation) != "gelu" || !is_enumerator(argument(activation, 1), "kTanh")) return;
    const ExprPtr hidden = argument(activation, 0);
    const ExprPtr first = source_of(hidden);
    if (!lacks_addend(first, "linear")) return;
    statement.value = fused("feed_forward", joined(arguments_of(first), 3, statement.value), call);
    note(statement, "the GELU into the products around it",
         "the first applies it, and the second's backward product its derivative");
    absorb(x, statement);
    absorb(hidden, statement);
  }

  void fuse(Statement& statement, const ExprPtr& call) {
    const std::string name = operator_of(call);
    if (name.empty()) return;
    const std::vector<ExprPtr> arguments = arguments_of(call);
    // The plain rule saves nothing for a weight without a derivative.
    if (name == "linear" && subject_->is_active(arguments[1])) return fuse_linear(statement, call);
    if (name == "matmul" && subject_->is_active(call)) statement.value = fused(name, arguments, call);
    if (name == "operator+") return fuse_sum(statement, arguments);
    const ExprPtr product = name == "relu" || name == "cross_entropy" ? source_of(arguments[0]) : nullptr;
    if (!lacks_addend(product, "linear")) return;
    statement.value = fused("linear_" + name, joined(arguments_of(product), 3, call), call);
    note(statement, name == "relu" ? "the ReLU into its product" : "the loss into its product",
         name == "relu" ? "the product applies it before it stores its result"
                        : "over 200 MiB of logits are made and differentiated a slice at a time");
    absorb(arguments[0], statement);
  }

  Context& context_;
  std::map<std::string, const Function*> functions_;
  std::map<const Function*, Block> bodies_;
  std::map<const Function*, const Function*> variants_;
  std::vector<Function*> added_;

  const Subject* subject_ = nullptr;
  Mentions mentions_;
  std::set<const Variable*> exposed_;
  Block out_;
};

}  // namespace

std::vector<Function*> fuse_products(Context& context, const std::vector<Subject>& subjects) {
  Products products(context);
  for (const Subject& subject : subjects) products.run(subject);
  return products.finish(subjects);
}

}  // namespace adtool::optimize
