// Decides which groups of statements become kernels, and puts the launches in their place.
#include "adtool/ir/text.h"
#include "optimize/grouping.h"

namespace adtool::optimize {

using namespace ir;
using Kind = Node::Kind;

namespace {

constexpr std::size_t kMostOutputs = 6;

int count_operators(const Chain& chain) {
  return static_cast<int>(std::ranges::count_if(
      chain.nodes, [](const Node& node) { return node.call != nullptr && node.operation.name != "detach"; }));
}

// A field is most likely a parameter of the model, which is there in any case.
int count_kept(const Chain& chain, const std::vector<bool>& is_read, bool only_inputs) {
  int count = 0;
  for (std::size_t id = 0; id < is_read.size(); ++id) {
    const Node& node = chain.nodes[id];
    const bool is_tensor = node.kind != Kind::kNumber && node.kind != Kind::kConstant;
    const bool is_field = node.value && node.value->field != nullptr;
    count += is_read[id] && is_tensor && !is_field && (node.is_input() || !only_inputs) ? 1 : 0;
  }
  return count;
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i)
    text += concat(i == 0 ? "" : i + 1 < names.size() ? ", " : " and ", '\'', names[i], '\'');
  return text;
}

std::string stem_of(const Function& function, const Group& group, const Block& block) {
  std::string stem;
  for (const int id : group.chain.outputs) {
    if (group.chain.nodes[id].is_named) stem += (stem.empty() ? "" : "_") + group.chain.nodes[id].name;
  }
  if (!stem.empty()) return stem;
  const Variable* result = group.results.back().variable;
  const Statement& user =
      block[std::min(group.members.back() + (result != nullptr ? 1 : 0), block.size() - 1)];
  const bool passes_it_on =
      result == nullptr || (user.value && !is_call(user.value) && mentions(user.value, result));
  if (passes_it_on && user.kind == StatementKind::kReturn) return function.name;
  if (passes_it_on && destination(user)) return describe(destination(user));
  return function.name + '_' + group.chain.nodes[group.chain.outputs.back()].name;
}

// Two chains with one signature can share a kernel.
std::string signature_of(const Chain& chain) {
  std::string text;
  for (const Node& node : chain.nodes) {
    text += concat(std::to_string(static_cast<int>(node.kind)), node.is_active ? 'a' : 'c',
                   node.operation.name, node.operation.drops_dim ? "-" : "", ' ', std::to_string(node.dim),
                   ' ', std::to_string(node.piece));
    if (node.kind == Kind::kChunks) text += spell(node.call->type);
    if (node.kind == Kind::kNumber) text += spell(node.value->type);
    if (node.kind == Kind::kConstant)
      for_each_node(node.value, [&](const ExprPtr& part) {
        text += concat('(', std::to_string(part->operands.size()), part->text);
      });
    for (const int operand : node.operands) text += ' ' + std::to_string(operand);
    text += ';';
  }
  for (const int id : chain.outputs) text += ' ' + std::to_string(id);
  return text;
}

class Fuser {
 public:
  explicit Fuser(Context& context) : context_(context), module_(context.module) {}

  // Returns the new body, since the analyses refer to the old one.
  Block run(const Subject& subject) {
    Block body = subject.function.body;
    const std::set<const Variable*> exposed = find_exposed(body);
    for_each_block(body, [&](Block& block) {
      std::map<std::size_t, Block> replacements;
      for (Group& group : find_groups(subject, block, exposed)) {
        if (!is_worthwhile(subject.function, group, block)) continue;
        for (const std::size_t member : group.members) replacements[member] = {};
        replacements[group.members.back()] = launch(subject.function, group, block);
      }
      Block out;
      for (std::size_t i = 0; i < block.size(); ++i)
        append(out, replacements.contains(i) ? std::move(replacements[i]) : Block{std::move(block[i])});
      block = std::move(out);
    });
    return body;
  }

 private:
  bool is_worthwhile(const Function& function, const Group& group, const Block& block) {
    const Chain& chain = group.chain;
    if (count_operators(chain) < 2) return false;
    const Reads reads = reads_of(chain);
    const int by_rules = count_kept(chain, reads.by_rules, false);
    const int by_kernel = count_kept(chain, reads.by_kernel, true);
    std::string obstacle;
    if (module_.is_header && module_.has_file_state) {
      obstacle =
          "the model has a static variable, so its derivatives are in a header, which nvcc does not compile";
    } else if (chain.outputs.size() > kMostOutputs) {
      obstacle = concat("later code needs ", std::to_string(chain.outputs.size()),
                        " of their results, and a kernel has at most ", std::to_string(kMostOutputs));
    } else if (by_kernel > by_rules + 1) {
      obstacle = concat("a kernel would save ", std::to_string(by_kernel), " tensors, and their rules save ",
                        std::to_string(by_rules));
    } else {
      return true;
    }
    context_.decide(function, Decision::Kind::kNotFused, place_of(block[group.members[0]]),
                    std::to_string(count_operators(chain)) + " operators", obstacle);
    return false;
  }

  void explain(const Function& function, const Chain& chain, const Function& launcher, SourceLocation where) {
    const Reads reads = reads_of(chain);
    std::vector<std::string> read;
    for (std::size_t id = 0; id < chain.nodes.size(); ++id) {
      const Node& node = chain.nodes[id];
      if (!reads.by_kernel[id]) continue;
      if (node.kind == Kind::kTensor || node.kind == Kind::kChunks) read.push_back(node.name);
      if (node.kind == Kind::kOperation && reads.by_rules[id] && node.is_named) {
        context_.decide(function, Decision::Kind::kRecomputed, node.origin ? node.origin->where : where,
                        '\'' + node.name + '\'',
                        launcher.backward_rules[0].spelling + " has its operands in registers");
      }
    }
    context_.decide(function, Decision::Kind::kFused, where,
                    concat(std::to_string(count_operators(chain)), " operators into ", launcher.name),
                    "one kernel in each pass, and the backward one reads " +
                        (read.empty() ? "only its seeds" : listed(read)));
  }

  // All the source's statements, for the comment in the backward pass.
  static std::shared_ptr<const Origin> origin_of(const Group& group, const Block& block) {
    std::vector<const Origin*> origins;
    for (const std::size_t member : group.members) {
      const Origin* origin = block[member].origin.get();
      if (origin != nullptr && !origin->text.empty() && std::ranges::count(origins, origin) == 0)
        origins.push_back(origin);
    }
    if (origins.size() < 2) return block[group.members.back()].origin;
    const std::string between = origins.size() > 2 ? " ... " : " ";
    return std::make_shared<Origin>(
        Origin{origins.front()->text + between + origins.back()->text, origins.back()->where});
  }

  ExprPtr squeezed(const ExprPtr& value, SourceLocation where) {
    Library& library = context_.library;
    if (squeeze_ == nullptr) {
      squeeze_ = library.with_rule(
          "ad::squeeze", {library.tensor_parameter("x", value->type), module_.parameter("dims", int_type())},
          value->type, "ad::squeeze_backward", {"spec:x", "d_result", "d_x"});
    }
    return Library::call(squeeze_, {value, integer(-1)}, where);
  }

  Block launch(const Function& function, Group& group, const Block& block) {
    Chain& chain = group.chain;
    const Statement& last = block[group.members.back()];
    const SourceLocation where = place_of(block[group.members[0]]);
    chain.stem = stem_of(function, group, block);
    const Function*& launcher = launchers_[signature_of(chain)];
    if (launcher == nullptr)
      launcher =
          write_kernel(context_, chain,
                       concat(std::to_string(count_operators(chain)), " operators of ", function.display));
    explain(function, chain, *launcher, where);

    std::vector<ExprPtr> arguments;
    for (const int id : chain.inputs()) arguments.push_back(chain.nodes[id].value);
    const ExprPtr call = Library::call(launcher, arguments, where);
    Block out;
    ExprPtr whole = call;
    if (group.results.size() > 1 || chain.nodes[chain.outputs[0]].operation.drops_dim) {
      out.push_back(declare(
          module_.temporary(chain.stem + (chain.outputs.size() > 1 ? "" : "_out"), call->type), call));
      whole = use(out.back().variable);
    }
    for (const Group::Result& result : group.results) {
      const auto position = std::ranges::find(chain.outputs, result.node) - chain.outputs.begin();
      ExprPtr value = chain.outputs.size() > 1 ? element(whole, integer(position)) : whole;
      if (chain.nodes[result.node].operation.drops_dim) {
        value = squeezed(value, where);
      } else if (std::ranges::count(group.results, result.node, &Group::Result::node) == 1) {
        value = moved(value);
      }
      if (result.variable == nullptr) {
        out.push_back(last);
        out.back().value = value;
      } else {
        out.push_back(result.is_declared ? declare(result.variable, value)
                                         : assign(use(result.variable), value));
      }
    }
    const std::shared_ptr<const Origin> origin = origin_of(group, block);
    for (Statement& statement : out) statement.origin = origin;
    return out;
  }

  Context& context_;
  Module& module_;
  std::map<std::string, const Function*> launchers_;
  const Function* squeeze_ = nullptr;
};

}  // namespace

void fuse_chains(Context& context, const std::vector<Subject>& subjects) {
  Fuser fuser(context);
  std::vector<Block> bodies;
  bodies.reserve(subjects.size());
  for (const Subject& subject : subjects) bodies.push_back(fuser.run(subject));
  for (std::size_t i = 0; i < subjects.size(); ++i) subjects[i].function.body = std::move(bodies[i]);
}

}  // namespace adtool::optimize
