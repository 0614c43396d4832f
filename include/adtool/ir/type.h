// The types of the IR: what differentiation has to know about a C++ type, and how to spell it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace adtool::ir {

enum class TypeKind : std::uint8_t {
  kVoid,
  kDiscrete,  // integers, enumerations, function pointers
  kReal,
  kHandle,   // differentiable as a whole, through rules: a tensor
  kPointer,  // also references, iterators over contiguous memory, and std::unique_ptr
  kArray,
  kVector,
  kRecord,
  kOpaque,  // anything else; it never holds a differentiable value
};

struct Type;
struct Expr;
struct Function;

struct Field {
  std::string name;
  const Type* type = nullptr;
  const Type* owner = nullptr;
  std::string access = {};  // a pattern over the record, for fields that are not reached with a dot
  std::shared_ptr<const Expr> initializer = {};  // in a struct that the output defines
  bool is_constant = false;                      // marked AD_CONST
  bool is_reference = false;                     // of pointer type, but declared and used as a reference
  bool is_read_only = false;
  bool is_private = false;
  std::string stored_name = {};  // from AD_NAME
};

struct Type {
  TypeKind kind = TypeKind::kOpaque;
  std::string spelling = {};         // for the output's namespace; empty for raw pointers and C arrays
  std::string global_spelling = {};  // for global scope
  std::string name = {};             // one identifier, to derive other names from
  std::string wrapper = {};          // the template around `element`, such as `std::vector`
  const Type* element = nullptr;
  std::size_t length = 0;  // of an array
  std::size_t bytes = 0;
  std::vector<const Field*> fields = {};  // inherited ones first
  std::vector<const Type*> bases = {};
  std::vector<const Function*> call_operators = {};  // of a closure
  std::string definition = {};                       // source text, for a class that is local to a function

  bool const_element = false;
  bool is_unsigned = false;
  bool is_enumeration = false;
  bool is_trivial = true;  // copies as bytes
  bool is_default_constructible = true;
  bool starts_at_zero = true;   // `T{}` has zero in every real
  bool is_plain = true;         // a record that can serve as its own adjoint
  bool is_generated = false;    // the output defines it
  bool is_in_source = false;    // a model that is no header defines it
  bool is_library = false;      // a standard class that the runtime can walk
  bool is_view = false;         // std::span: its fields can only be set together
  bool has_destructor = false;  // of the user's, so an object must die where the source says
  bool hides_reals = false;   // opaque with floating-point data inside, or a base of classes that may have it
  std::string obstacle = {};  // why a value of this type cannot be differentiated

  mutable std::array<std::shared_ptr<Type>, 2> pointers = {};
};

const Type* void_type();
const Type* bool_type();
const Type* int_type();
const Type* size_type();
const Type* float_type();
const Type* double_type();
// For a variable declared `auto`, or a value that only the output's compiler looks into.
const Type* deduced_type();
const Type* pointer_to(const Type* element, bool const_element = false);

// The C++ declaration of `name`, which may be empty or start with `&`.
std::string declarator(const Type* type, const std::string& name, bool is_const = false,
                       bool is_global = false);
inline std::string spell(const Type* type, bool is_global = false) {
  return declarator(type, "", false, is_global);
}

inline bool is_real(const Type* type) {
  return type->kind == TypeKind::kReal;
}
// CUDA's half and bfloat16.
inline bool is_narrow(const Type* type) {
  return is_real(type) && type->bytes == 2;
}
inline bool is_discrete(const Type* type) {
  return type->kind == TypeKind::kDiscrete;
}
inline bool is_handle(const Type* type) {
  return type->kind == TypeKind::kHandle;
}
inline bool is_pointer(const Type* type) {
  return type->kind == TypeKind::kPointer;
}
inline bool is_vector(const Type* type) {
  return type->kind == TypeKind::kVector;
}
inline bool is_record(const Type* type) {
  return type->kind == TypeKind::kRecord;
}
inline bool is_void(const Type* type) {
  return type->kind == TypeKind::kVoid;
}
inline bool is_c_array(const Type* type) {
  return type->kind == TypeKind::kArray && type->wrapper.empty();
}
inline bool is_sequence(const Type* type) {
  return type->kind == TypeKind::kArray || is_vector(type);
}

// Whether a value has floating-point data of its own, outside fields marked AD_CONST.
bool holds_reals(const Type* type);
// The same, counting those fields.
bool holds_any_reals(const Type* type);
// As holds_reals, counting the memory that it points to. Only such a type has an adjoint type.
bool reaches_reals(const Type* type);
// Whether a value has pointers to floating-point data, which its adjoint has to mirror.
bool holds_real_pointers(const Type* type);
bool holds_pointers(const Type* type);
bool holds_handles(const Type* type);
bool has_generated_part(const Type* type);
// Whether the adjoint of a value has vectors, whose lengths are only known at run time.
bool has_dynamic_shape(const Type* type);
// Whether copying a value costs no more than a few loads.
bool is_small(const Type* type);
// The one type of number that an array or a struct is a row of, if there is one.
const Type* number_in(const Type* type);
// Whether an object of type `outer` may have one of type `inner` inside it.
bool may_contain(const Type* outer, const Type* inner);

}  // namespace adtool::ir
