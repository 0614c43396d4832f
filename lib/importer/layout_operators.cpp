// Factories, views, and the operators that move elements about.
#include <algorithm>

#include "importer/helpers.h"
#include "importer/operators.h"

namespace adtool::importer {
namespace {

// The plainest call that gives the shape. It names few sizes, so that layers of different widths share it.
Code reshaped(Call& call, const std::string& x, const Sizes& from, const Sizes& to) {
  if (from == to) return {x};
  const auto same = std::ranges::mismatch(from, to).in1 - from.begin();
  const auto tail =
      std::mismatch(from.rbegin(), from.rend() - same, to.rbegin(), to.rend() - same).first - from.rbegin();
  const auto before = std::ssize(from) - same - tail;
  const Sizes after(to.begin() + same, to.end() - tail);
  const std::string head = '(' + listed({x, std::to_string(same)});
  if (before == 0 && after.size() == 1) return {"unsqueeze" + head + ')'};
  if (before == 1 && after.empty()) return {"squeeze" + head + ')'};
  if (before > 1 && after.size() == 1)
    return {"flatten" + head + (tail == 0 ? "" : ", " + std::to_string(same + before - 1)) + ')'};
  if (before == 1) return {"unflatten" + listed({head, call.scope.shape(after, true)}) + ')'};
  return {"reshape(" + listed({x, call.scope.shape(to, true)}) + ')'};
}

Code expand(Call& call) {
  Sizes sizes = call.result().sizes;
  const Sizes& given = call.value("self").sizes;
  for (std::size_t i = 1; i <= std::min(given.size(), sizes.size()); ++i) {
    if (given[given.size() - i] == sizes[sizes.size() - i]) sizes[sizes.size() - i] = -1;
  }
  return {"expand(" + listed({call("self"), call.scope.shape(sizes)}) + ')'};
}

Code repeat(Call& call) {
  Sizes given = call.value("self").sizes;
  const std::vector<Argument>& counts = call.get("repeats").items;
  given.insert(given.begin(), std::max(counts.size(), given.size()) - given.size(), 1);
  Sizes apart;
  Sizes repeated;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i].size != 1 && given[i] != 1) {
      apart.emplace_back(1);
      repeated.push_back(counts[i].size);
    }
    apart.push_back(given[i]);
    repeated.push_back(given[i] == 1 ? counts[i].size : given[i]);
  }
  const std::string parts = reshaped(call, call("self"), call.value("self").sizes, apart).text;
  return reshaped(call, "expand(" + listed({parts, call.scope.shape(repeated)}) + ')', repeated,
                  call.result().sizes);
}

Code repeat_each(Call& call) {
  if (call.get("repeats").tensor != nullptr) throw Unsupported{" with a tensor of counts"};
  call.get("output_size");
  const std::string x = call.has("dim") ? call("self") : "reshape(" + call("self") + ", {-1})";
  return {call.scope.helper("repeat_interleave") + '(' +
          listed({x, call("repeats"), std::to_string(call.dimension("dim", 0, call.result().rank()))}) + ')'};
}

// Tensors as the indices of neighbouring dimensions are one index into those, flattened.
Code index(Call& call) {
  const Value& x = call.value("self");
  const std::vector<Argument>& indices = call.get("indices").items;
  const auto is_given = [](const Argument& each) { return each.tensor != nullptr; };
  const auto first = std::ranges::find_if(indices, is_given);
  const auto end = std::find_if_not(first, indices.end(), is_given);
  if (first == end || std::any_of(end, indices.end(), is_given) || std::ssize(indices) > x.rank())
    throw Unsupported{" with indices that are not neighbours"};
  Code flat;
  for (auto each = first; each != end; ++each) {
    if (each->tensor->dtype == bool_dtype()) throw Unsupported{" with a mask"};
    const Code size = call.scope.size(x.sizes[each - indices.begin()]);
    const Code own{call.scope.helper("from_start") + '(' + listed({call.spell(*each).text, size.text}) + ')'};
    flat = each == first ? own : binary(binary(flat, "*", size), "+", own);
  }
  const std::string dim = std::to_string(first - indices.begin());
  const std::string rows =
      end - first == 1
          ? call("self")
          : "flatten(" + listed({call("self"), dim, std::to_string(end - indices.begin() - 1)}) + ')';
  const std::string picked = "index_select(" + listed({rows, dim, "reshape(" + flat.text + ", {-1})"}) + ')';
  return {"reshape(" + listed({picked, call.scope.shape(call.result().sizes, true)}) + ')'};
}

Code pad(Call& call) {
  const std::string mode = call.has("mode") ? call.get("mode").text : "constant";
  const bool is_constant = mode == "constant";
  if (!is_constant && !is_helper(mode + "_pad")) throw Unsupported{" in this mode"};
  const std::vector<Argument>& amounts = call.get("pad").items;
  if (!is_constant && !std::ranges::all_of(amounts, [](const Argument& each) { return each.number() >= 0; }))
    throw Unsupported{" by a negative or dynamic amount, in a mode other than 'constant'"};
  std::string text = call("self");
  for (std::size_t i = 0; i + 1 < amounts.size(); i += 2) {
    if (amounts[i].size == 0 && amounts[i + 1].size == 0) continue;
    std::vector<std::string> arguments = {text,
                                          std::to_string(call.result().rank() - 1 - static_cast<int>(i / 2)),
                                          call.spell(amounts[i]).text, call.spell(amounts[i + 1]).text};
    if (is_constant) arguments.push_back(call.either("value", "0"));
    text = call.scope.helper(is_constant ? "pad" : mode + "_pad") + '(' + listed(arguments) + ')';
  }
  call.get("value");
  return {text};
}

// `flip` and `roll`
Code along_each(Call& call) {
  const std::vector<Argument>& dims = call.get("dims").items;
  const std::vector<Argument>& shifts = call.get("shifts").items;
  if (dims.empty()) throw Unsupported{" without dimensions"};
  std::string text = call("self");
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (i < shifts.size()) text += ", " + call.spell(shifts[i]).text;
    text = call.scope.helper(call.node.op) + '(' + listed({text, call.spell(dims[i]).text}) + ')';
  }
  return {text};
}

Code scatter(Call& call) {
  const bool is_slice = call.node.op == "slice_scatter";
  if (call.number("step", 1) != 1) throw Unsupported{" with a step"};
  call.get("end");
  const std::string dim = std::to_string(call.dimension("dim", 0, call.result().rank()));
  const std::string part = is_slice ? call("src") : "unsqueeze(" + listed({call("src"), dim}) + ')';
  return {call.scope.helper("slice_scatter") + '(' +
          listed({call("self"), part, dim, call.either(is_slice ? "start" : "index", "0")}) + ')'};
}

Code slice(Call& call) {
  const bool is_open = !call.has("step") && (!call.has("end") || call.get("end").size == INT64_MAX);
  return call.call(is_open ? "slice self dim=0! start=0!"
                           : "slice self dim=0! start=0! end=INT64_MAX step=1");
}

Code cumsum(Call& call) {
  const Value& x = call.value("self");
  const std::string terms = x.dtype == call.result().dtype
                                ? call("self")
                                : "to(" + listed({call("self"), call.scope.dtype(call.result().dtype)}) + ')';
  return {call.scope.helper("cumsum") + '(' +
          listed({terms, std::to_string(call.dimension("dim", 0, x.rank()))}) + ')'};
}

Code difference(Call& call) {
  if (call.number("n", 1) != 1 || call.result().dtype == bool_dtype())
    throw Unsupported{" of a higher order, or of bools"};
  std::vector<std::string> parts;
  for (const char* name : {"prepend", "self", "append"}) {
    if (call.has(name)) parts.push_back(call(name));
  }
  const std::string dim = call.either("dim", "-1");
  const std::string head =
      "slice(" +
      listed({parts.size() == 1 ? parts[0] : "ad::cat({" + listed(parts) + "}, " + dim + ')', dim});
  return {head + ", 1) - " + head + ", 0, -1)", Level::kSum};
}

Code join(Call& call) {
  std::vector<std::string> parts;
  for (const Argument& each : call.get("tensors").items) {
    // `cat` skips an empty vector, whatever the rank of the others.
    if (each.tensor != nullptr &&
        (call.node.op == "stack" || each.tensor->sizes != Sizes{0} || call.result().rank() == 1))
      parts.push_back(call.spell(each).text);
  }
  return {"ad::" + call.node.op + "({" + listed(parts) + "}, " + call.either("dim", "0") + ')'};
}

std::function<Code(Call&)> filled(const char* argument, const char* absent) {
  return [=](Call& call) {
    call.get("size");
    call.get("self");
    const std::string value = call.either(argument, absent);
    const std::string shape = call.scope.shape(call.result().sizes);
    const std::string options = call.scope.options(call.result().dtype);
    if (value == "0" || value == "1")
      return Code{(value == "0" ? "ad::zeros(" : "ad::ones(") + listed({shape, options}) + ')'};
    return Code{"ad::full(" + listed({shape, value, options}) + ')'};
  };
}

Code arange(Call& call) {
  const DType* type = call.result().dtype;
  const auto is_real = [&](const char* name) { return call.get(name).kind == Argument::Kind::kReal; };
  if (is_real("start") || is_real("end") || is_real("step")) {
    const Code steps{"ad::arange(" +
                     listed({call.scope.size(call.result().sizes.at(0)).text, call.scope.options(type)}) +
                     ')'};
    return binary(binary(steps, "*", {call.either("step", "1"), Level::kSum}), "+",
                  {call.either("start", "0"), Level::kSum});
  }
  const std::string bounds =
      call.has("start") ? listed({call("start"), call("end"), call.either("step", "1")}) : call("end");
  return {"ad::arange(" +
          listed({bounds, type == dtype_numbered(5) ? call.scope.device() : call.scope.options(type)}) + ')'};
}

}  // namespace

std::vector<Operator> layout_operators() {
  return {
      {"reshape", "-reshaped",
       [](Call& call) {
         return reshaped(call, call("self"), call.value("self").sizes, call.result().sizes);
       }},
      {"expand", "-expanded", expand},
      {"repeat", "-repeated", repeat},
      {"repeat_interleave", "-repeated", repeat_each},
      {"transpose", "-transposed", calls("transpose self dim0 dim1")},
      {"swapaxes", "-transposed", calls("transpose self axis0 axis1")},
      {"t mT", "-transposed",
       [](Call& call) {
         return call.formula(call.result().rank() < 2 ? "clone($self)" : "transpose($self, -2, -1)",
                             Level::kCall);
       }},
      {"numpy_T", "-transposed",
       [](Call& call) {
         Sizes dims;
         for (int i = call.result().rank(); i-- > 0;) dims.emplace_back(i);
         return Code{"permute(" + listed({call("self"), call.scope.shape(dims)}) + ')'};
       }},
      {"permute", "-permuted", calls("permute self dims")},
      {"slice", "-part", slice},
      {"narrow", "-part", calls("narrow self dim start length")},
      {"select", "-part", calls("select self dim index")},
      {"equal_pieces", "piece",
       [](Call& call) {
         return Code{"ad::chunk<" + std::to_string(call.node.results.size()) + ">(" +
                     listed({call("self"), call("dim")}) + ')'};
       },
       true},
      {"cat stack", "joined", join},
      {"index", "picked", index},
      {"index_select gather", "picked", calls("= self dim index")},
      {"index_add", "total", calls("index_add self dim index source")},
      {"slice_scatter select_scatter", "changed", scatter},
      {"pad constant_pad_nd", "-padded", pad},
      {"flip roll", "-moved", along_each},
      {"cumsum", "-sums", cumsum},
      {"diff", "differences", difference},
      {"zeros zeros_like new_zeros empty empty_like new_empty zero", "-filled", filled("", "0")},
      {"ones ones_like new_ones", "-filled", filled("", "1")},
      {"full full_like new_full", "-filled", filled("fill_value", "0")},
      {"fill", "-filled", filled("value", "0")},
      {"scalar_tensor", "-filled", filled("s", "0")},
      {"arange", "-positions", arange},
      {"eye", "-identity",
       [](Call& call) {
         if (call.has("m") && call.get("m").size != call.get("n").size)
           throw Unsupported{" that is not square"};
         return Code{"ad::eye(" + listed({call("n"), call.scope.options(call.result().dtype)}) + ')'};
       }},
      {"snapshot", "buffer", computes("$self")},
      {"update", "",
       [](Call& call) {
         call.scope.write(&call.value("self"));
         return call.formula("$self = detach($value)", Level::kAny);
       }},
  };
}

}  // namespace adtool::importer
