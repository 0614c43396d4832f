// Reads the JSON of an archive, whose schema is torch/_export/serde/schema.py. Nothing is unpickled.
#include <limits>
#include <set>
#include <stdexcept>

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

#include "adtool/ir/text.h"
#include "importer/aliasing.h"
#include "importer/archive.h"
#include "importer/guards.h"
#include "importer/program.h"

namespace adtool::importer {
namespace {

using Json = nlohmann::json;
using Kind = Argument::Kind;

constexpr int kSchema = 8;
constexpr int kDeepestJson = 200;
constexpr std::size_t kDeepestModule = 64, kMostDimensions = 8;
constexpr std::uint64_t kLargestJson = std::uint64_t{1} << 30;

Json parse(const std::string& text) {
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    if (depth > kDeepestJson) damaged("its JSON nests more than 200 deep");
    return true;
  });
}

Json read_json(const Archive& archive, const std::string& name) {
  if (archive.size(name) > kLargestJson) throw std::runtime_error(name + " is larger than 1 GiB");
  return parse(archive.read(name));
}

// A union is an object with one key.
std::pair<std::string, const Json&> chosen(const Json& from) {
  if (!from.is_object() || from.size() != 1) damaged("a union does not have one member");
  return {from.begin().key(), from.begin().value()};
}

double real_of(const Json& from) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (from == "NaN") return std::numeric_limits<double>::quiet_NaN();
  return from == "Infinity" ? kInfinity : from == "-Infinity" ? -kInfinity : from.get<double>();
}

Size size_of(const Json& from) {
  const auto [kind, inside] = chosen(from);
  return kind == "as_expr" ? Size::parse(inside.at("expr_str")) : Size(inside.get<std::int64_t>());
}

Value value_of(const Json& meta) {
  Value value{.dtype = dtype_numbered(meta.at("dtype")), .requires_grad = meta.at("requires_grad")};
  for (const Json& size : meta.at("sizes")) value.sizes.push_back(size_of(size));
  return value;
}

// `key,path,type;key,path,type`. A module that is no part of its caller counts as the caller's own code.
std::vector<Frame> stack_of(const Json& node) {
  const std::string text = node.at("metadata").value("nn_module_stack", "");
  std::vector<Frame> stack;
  for (const llvm::StringRef entry : llvm::split(text, ';')) {
    const auto [call, rest] = entry.split(',');
    const auto [path, type] = rest.rsplit(',');
    if (path.empty() || path.starts_with("_empty_nn_module_stack") ||
        (!stack.empty() && !path.starts_with(stack.back().path + '.')))
      continue;
    stack.push_back({call.str(), path.str(), type.substr(type.rfind('.') + 1).str()});
  }
  if (stack.size() > kDeepestModule) throw std::runtime_error("its modules nest more than 64 deep");
  return stack;
}

// Arithmetic on sizes comes again with each use, as a formula, and the model checks its own inputs.
bool can_be_dropped(llvm::StringRef target) {
  if (!target.consume_front("aten."))
    return target.starts_with("_operator.") || target.starts_with("math.") ||
           target.starts_with("torch.sym_");
  return target.starts_with("sym_") || target.starts_with("_assert_") || target.starts_with("_linalg_check");
}

constexpr const char* kDecomposed =
    "run_decompositions() can drop detach and torch.no_grad() without a trace, where tensors are written in "
    "place; compare the gradients once with `adtool verify --against`";

// What gave a node another gradient than its operator's, and is not in the archive; or an empty text.
// `origin` names the nodes that it was made from.
std::string lost_setting(const Node& node, llvm::StringRef origin, llvm::StringRef trace) {
  if (origin.contains("wrap_with_set_grad_enabled")) return "torch.no_grad() after run_decompositions()";
  // A view of what has been written is made again for its reader, and a detach is then an alias like any
  // other.
  if (node.op == "alias" && !origin.empty() && !origin.contains("aten.detach") &&
      !origin.contains("aten.alias") && !origin.contains("aten.slice"))
    return "what may have been a detach after a write in place, before run_decompositions()";
  const bool is_applied = trace.split(".apply(").second.contains(", in forward");
  return is_applied ? "a torch.autograd.Function, whose backward is not exported" : "";
}

class GraphReader {
 public:
  GraphReader(Program& program, const Json& graph, bool is_unseen = false)
      : program_(program), graph_(graph), is_unseen_(is_unseen) {}

  void define(const Json& tensor, const Value* value) { values_[tensor.at("name")] = value; }

  [[nodiscard]] Value described(const Json& tensor) const {
    return value_of(graph_.at("tensor_values").at(tensor.at("name").get<std::string>()));
  }

  [[nodiscard]] Argument argument(const Json& from) const {
    const auto [kind, inside] = chosen(from);
    return argument(kind, inside);
  }

  void read_nodes() {
    for (const Json& node : graph_.at("nodes")) read_node(node);
  }

 private:
  [[nodiscard]] Argument symbolic(const std::string& kind, const Json& from) const {
    const auto [form, inside] = chosen(from);
    if (form != "as_name") return argument(form, inside);
    const Json& known = graph_.at(kind.substr(3) + "_values").at(inside.get<std::string>());
    const auto [known_form, known_inside] = chosen(known);
    return known_form == "as_expr" ? Argument::of_size(size_of(known)) : argument(known_form, known_inside);
  }

  [[nodiscard]] Argument argument(const std::string& kind, const Json& inside) const {
    if (kind == "as_none") return {};
    if (kind == "as_int") return Argument::of_size(inside.get<std::int64_t>());
    if (kind == "as_float") return Argument::of_real(real_of(inside));
    if (kind == "as_bool") return Argument::of_bool(inside);
    if (kind == "as_string") return Argument::of_text(inside);
    if (kind == "as_scalar_type") return {.kind = Kind::kDType, .size = inside.get<std::int64_t>()};
    if (kind == "as_sym_int" || kind == "as_sym_float") return symbolic(kind, inside);
    if (kind == "as_optional_tensor") return argument(inside);
    if (kind == "as_tensor") {
      const auto found = values_.find(inside.at("name"));
      if (found == values_.end()) damaged("a tensor is used before it is made");
      return Argument::of(found->second);
    }
    if (!kind.ends_with('s') || !inside.is_array()) return {.kind = Kind::kOther};
    Argument list{.kind = Kind::kList};
    for (const Json& item : inside) list.items.push_back(argument(kind.substr(0, kind.size() - 1), item));
    return list;
  }

  static std::vector<const Json*> tensors_in(const Json& arguments) {
    std::vector<const Json*> tensors;
    for (const Json& each : arguments) {
      const auto [kind, inside] = chosen(each);
      if (kind == "as_tensor") tensors.push_back(&inside);
      for (std::size_t i = 0; kind == "as_tensors" && i < inside.size(); ++i)
        tensors.push_back(&inside.at(i));
    }
    return tensors;
  }

  // `with torch.no_grad()` and the like. The graph follows their settings, and its operands follow it.
  void read_region(const Json& source, std::size_t position, bool has_gradient) {
    const Json& inputs = source.at("inputs");
    const Json& graph = inputs.at(position).at("arg").at("as_graph").at("graph");
    GraphReader inner(program_, graph, !has_gradient);
    std::set<const Value*> given;
    for (const Json& input : graph.at("inputs")) {
      const Value* operand = argument(inputs.at(++position).at("arg")).tensor;
      if (operand != nullptr) inner.define(input.at("as_tensor"), *given.insert(operand).first);
    }
    inner.read_nodes();
    const std::vector<const Json*> ours = tensors_in(source.at("outputs"));
    const std::vector<const Json*> theirs = tensors_in(graph.at("outputs"));
    if (ours.size() != theirs.size()) damaged("a region has the wrong number of results");
    for (std::size_t i = 0; i < ours.size(); ++i) {
      const Value* result = inner.argument("as_tensor", *theirs[i]).tensor;
      const bool is_detached =
          result->producer != nullptr && result->producer->is_unseen && !given.contains(result);
      define(*ours[i], is_detached ? append(program_, *result->producer, "detach",
                                            {{"self", Argument::of(result)}}, *result)
                                   : result);
    }
  }

  // Such a call returns the very tensor, with its gradient even under torch.no_grad(). The graph then uses
  // the result for the operand too.
  [[nodiscard]] bool returns_operand(const Json& source, const Node& node, const Json& result) const {
    const bool may = node.op == "to" || node.op == "type_as" || node.op == "flatten" ||
                     node.op == "contiguous" || node.op == "dropout" || node.op == "feature_dropout";
    if (!may || viewed_operand(node, 0) == nullptr) return false;
    const auto layout = [&](const Json& tensor) {
      Json meta = graph_.at("tensor_values").at(tensor.at("name").get<std::string>());
      meta.erase("requires_grad");
      return meta;
    };
    return layout(result) == layout(source.at("inputs").at(0).at("arg").at("as_tensor"));
  }

  void read_assertion(const Json& inputs) {
    const Json& given = inputs.at(0).at("arg");
    if (!given.contains("as_sym_bool")) return;
    const Argument condition = symbolic("as_sym_bool", given.at("as_sym_bool"));
    if (!condition.size.is_constant())
      program_.guards.push_back({argument(inputs.at(1).at("arg")).text, condition.size});
  }

  void read_node(const Json& source) {
    const std::string whole = source.at("target");
    llvm::StringRef target = whole;
    target.consume_front("torch.ops.");
    const std::vector<const Json*> results = tensors_in(source.at("outputs"));
    if (target == "aten._assert_scalar.default") read_assertion(source.at("inputs"));
    if (results.empty() && can_be_dropped(target)) return;
    Node node{target.starts_with("aten.") ? target.substr(5).split('.').first.str() : target.str(),
              target.str()};
    node.stack = stack_of(source);
    node.is_unseen = is_unseen_;
    for (const Frame& frame : node.stack) program_.types.try_emplace(frame.path, frame.type);
    const auto setting = [&](std::size_t i) {
      return argument(source.at("inputs").at(i).at("arg")).number() == 1;
    };
    if (target == "higher_order.wrap_with_set_grad_enabled") return read_region(source, 1, setting(0));
    if (target == "higher_order.wrap_with_autocast" && !setting(2))
      return read_region(source, 4, !is_unseen_);

    for (const Json& input : source.at("inputs"))
      node.arguments[input.at("name")] = argument(input.at("arg"));
    // run_decompositions() removes what only matters to gradients, but leaves traces.
    const Json& metadata = source.at("metadata");
    const std::string origin = metadata.value("from_node", "");
    if (llvm::StringRef(origin).contains("ExportedProgram.module()")) program_.warnings.insert(kDecomposed);
    const Node lost{"", lost_setting(node, origin, metadata.value("stack_trace", "")), {}, {}, node.stack};
    if (node.op == "alias" && llvm::StringRef(origin).contains("aten.detach")) node.op = "detach";
    std::deque<Value> described_results;
    for (const Json* result : results)
      node.results.push_back(&described_results.emplace_back(described(*result)));
    const std::vector<const Value*> values = results.size() == 1 && returns_operand(source, node, *results[0])
                                                 ? std::vector{first_operand(node)}
                                                 : program_.append(std::move(node)).results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Value* result = values[i];
      define(*results[i], !lost.shown.empty() ? append(program_, lost, "lost_setting",
                                                       {{"self", Argument::of(result)}}, *result)
                                              : result);
    }
  }

  Program& program_;
  const Json& graph_;
  bool is_unseen_;
  std::map<std::string, const Value*> values_;
};

class Reader {
 public:
  Reader(const Archive& archive, Program& program, const Json& module)
      : program_(program), module_(module), graph_(program, module.at("graph")) {
    for (const std::string kind : {"weights", "constants"}) {
      const Json config = read_json(archive, ir::concat("data/", kind, "/model_", kind, "_config.json"));
      for (const auto& [path, payload] : config.at("config").items())
        (payloads_[path] = payload)["folder"] = "data/" + kind + '/';
    }
  }

  void run() {
    for (const Json& spec : module_.at("signature").at("input_specs")) read_input(spec);
    graph_.read_nodes();
    for (const Json& spec : module_.at("signature").at("output_specs")) read_output(spec);
    if (program_.outputs.empty()) program_.obstacles.add("a model that returns no tensor", {});
    name_outputs();
  }

  void read_guards(const Json& texts) {
    for (const std::string text : texts) {
      // How the elements lie changes no value.
      if (text.find(".stride()") == std::string::npos && text.find(".storage_offset()") == std::string::npos)
        program_.guards.push_back({text, parse_guard(text, arguments_)});
    }
  }

 private:
  const Value* weight(const std::string& path, bool is_parameter) {
    const auto found = payloads_.find(path);
    if (found == payloads_.end()) damaged("it has no data for '" + path + "'");
    const Json& payload = found->second;
    if (payload.at("use_pickle"))
      throw std::runtime_error("'" + path +
                               "' is pickled, and adtool never unpickles; make it a plain tensor");
    const Json& meta = payload.at("tensor_meta");
    Value value = value_of(meta);
    value.name = path;
    value.is_weight = true;
    value.requires_grad = value.requires_grad && is_parameter;
    if (value.dtype->name == nullptr || value.sizes.size() > kMostDimensions)
      program_.obstacles.add("the type or the rank of '" + path + "'", {});
    Stored stored{nullptr,
                  payload.at("folder").get<std::string>() + payload.at("path_name").get<std::string>(),
                  {},
                  size_of(meta.at("storage_offset")).value};
    for (const Json& stride : meta.at("strides")) stored.strides.push_back(size_of(stride).value);
    const Value*& tied = by_storage_[stored.file + meta.dump()];
    if (tied != nullptr) return tied;
    tied = stored.value = program_.add(std::move(value));
    program_.weights.push_back(std::move(stored));
    return tied;
  }

  void read_input(const Json& spec) {
    const auto [kind, inside] = chosen(spec);
    if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const std::string path = inside.at(kind + "_name");
      graph_.define(inside.at("arg"), by_path_[path] = weight(path, kind == "parameter"));
    } else if (kind == "user_input" && inside.at("arg").contains("as_tensor")) {
      const Json& tensor = inside.at("arg").at("as_tensor");
      Value* input = program_.add(graph_.described(tensor));
      input->name = tensor.at("name");
      graph_.define(tensor, program_.inputs.emplace_back(arguments_.emplace_back(input)));
    } else if (kind != "constant_input" &&
               (kind != "user_input" || inside.at("arg").contains("as_sym_int"))) {
      program_.obstacles.add("an input that is neither a tensor nor a constant", {});
    } else {
      arguments_.push_back(nullptr);
    }
  }

  void read_output(const Json& spec) {
    const auto [kind, inside] = chosen(spec);
    if (kind == "user_output") {
      const Argument output = graph_.argument(inside.at("arg"));
      if (output.tensor != nullptr) program_.outputs.push_back(output.tensor);
      if (output.tensor == nullptr && output.kind != Kind::kNone)
        program_.obstacles.add("an output that is no tensor", {});
    } else if (kind == "buffer_mutation" && by_path_.contains(inside.at("buffer_name"))) {
      const Argument value = graph_.argument(Json{{"as_tensor", inside.at("arg")}});
      const Value* buffer = by_path_.at(inside.at("buffer_name"));
      append(program_, Node{"", "a buffer's update"}, "copy_",
             {{"self", Argument::of(buffer)}, {"src", value}}, *buffer);
    } else {
      program_.obstacles.add("an output of the kind '" + kind + "'", {});
    }
  }

  // Those of a flat dictionary, as transformers returns.
  void name_outputs() {
    const Json tree = parse(module_.at("module_call_graph").at(0).at("signature").at("out_spec")).at(1);
    const Json keys = tree.at("context").is_string() && tree.at("context").get<std::string>().starts_with('[')
                          ? parse(tree.at("context"))
                          : Json();
    const bool has_keys = keys.size() == program_.outputs.size();
    for (std::size_t i = 0; i < program_.outputs.size(); ++i)
      program_.output_names.push_back(has_keys && keys.at(i).is_string() ? keys.at(i).get<std::string>()
                                                                         : "result_" + std::to_string(i));
  }

  Program& program_;
  const Json& module_;
  GraphReader graph_;
  std::map<std::string, Json> payloads_;
  std::map<std::string, const Value*> by_storage_, by_path_;
  std::vector<const Value*> arguments_;  // the inputs, with null for constants
};

void require_known_layout(const Archive& archive) {
  if (archive.has("data.pkl"))
    throw std::runtime_error(
        "it is a pickle from torch.save, and adtool never unpickles; use torch.export.save");
  if (archive.has("serialized_exported_program.json") || archive.has("data/weights/model.pt"))
    throw std::runtime_error(
        "an old PyTorch has pickled its weights, and adtool never unpickles; export it with 2.9 or later");
  if (!archive.has("archive_format") || archive.read("archive_format") != "pt2")
    throw std::runtime_error("it is no archive of torch.export.save");
  if (archive.read("archive_version") != "0")
    throw std::runtime_error("its archive version is not 0, which is the one that adtool knows");
  if (archive.has("byteorder") && archive.read("byteorder") != "little")
    throw std::runtime_error("its numbers are not little-endian");
}

}  // namespace

void read_program(const Archive& archive, Program& program) {
  require_known_layout(archive);
  try {
    const Json model = read_json(archive, "models/model.json");
    const Json& version = model.at("schema_version");
    if (version.at("major") != kSchema) {
      throw std::runtime_error("its schema has version " + version.at("major").dump() + '.' +
                               version.at("minor").dump() + ", and adtool knows version " +
                               std::to_string(kSchema));
    }
    for (const auto& [symbol, range] : model.at("range_constraints").items()) {
      if (!range.at("min_val").is_null()) program.ranges[symbol].least = range.at("min_val");
      if (!range.at("max_val").is_null())
        program.ranges[symbol].most = range.at("max_val").get<std::int64_t>();
    }
    Reader reader(archive, program, model.at("graph_module"));
    reader.run();
    reader.read_guards(model.value("guards_code", Json::array()));
  } catch (const Json::exception& error) {
    damaged(llvm::StringRef(error.what()).split("] ").second.take_front(200).str());
  }
}

}  // namespace adtool::importer
