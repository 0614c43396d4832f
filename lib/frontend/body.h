// Lowers the body of one function. Effects inside expressions become statements of their own, and whatever
// is not understood becomes a call of an unknown function, which is refused if a derivative reaches it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adtool/ir/function.h"
#include "frontend/clang.h"
#include "frontend/unit.h"

namespace adtool::frontend {

class Body {
 public:
  Body(Unit& unit, ir::Function& function, const clang::FunctionDecl* decl)
      : unit_(unit), module_(unit.module), function_(function), decl_(decl) {}

  void lower();

 private:
  using ExprPtr = ir::ExprPtr;
  using Arguments = llvm::ArrayRef<const clang::Expr*>;

  // A call in the source, with the object of a method as its first argument.
  struct CallSite {
    const clang::CallExpr* expr;
    const clang::FunctionDecl* callee;
    std::vector<const clang::Expr*> arguments;
    bool has_object;
    std::string name;
  };

  struct Target {
    int label = 0;
    bool is_loop = false;  // so `continue` can be kept as it is
    bool is_used = false;
  };

  // statements.cpp
  void emit(ir::Statement statement);
  ir::Block capture(const std::function<void()>& lower);
  void set_origin(clang::SourceRange range, const char* suffix = "");
  void statement(const clang::Stmt* source);
  ir::Block block(const clang::Stmt* source);
  void sequence(const clang::CompoundStmt* source);
  void declaration(const clang::VarDecl* decl);
  void reference_declaration(const clang::VarDecl* decl);
  void variable_length_array(const clang::VarDecl* decl);
  void if_statement(const clang::IfStmt* source);
  void switch_statement(const clang::SwitchStmt* source);
  void return_statement(const clang::ReturnStmt* source);
  void exit_to(Target& target, const char* keyword);
  // loops.cpp
  void loop(ir::Statement shell, const std::function<ExprPtr()>& condition, const std::function<void()>& body,
            const std::function<void()>& step);
  void for_statement(const clang::ForStmt* source);
  void range_statement(const clang::CXXForRangeStmt* source);
  void repeat(const ExprPtr& count, const std::function<void(const ExprPtr&)>& body);

  // expressions.cpp. `value` may return a call with effects, for the top of a statement; `operand` never
  // does.
  ExprPtr value(const clang::Expr* source);
  ExprPtr operand(const clang::Expr* source);
  ExprPtr address(const clang::Expr* source, const std::string& name = "");
  void discard(const clang::Expr* source);
  ExprPtr hoist(ExprPtr expr);
  ExprPtr spill(ExprPtr expr, const std::string& name = "");
  ExprPtr as_place(ExprPtr expr, const std::string& name = "");
  std::vector<ExprPtr> in_order(std::size_t count, const std::function<ExprPtr(std::size_t)>& lower);
  const ir::Type* type(const clang::Expr* source) { return unit_.type(source->getType()); }
  ExprPtr dispatch(const clang::Expr* source);
  ExprPtr constant(const clang::Expr* source);
  ExprPtr name(const clang::DeclRefExpr* source);
  ExprPtr member(const clang::MemberExpr* source);
  ExprPtr conversion(const clang::CastExpr* source);
  ExprPtr checked_downcast(const clang::CXXDynamicCastExpr* source);
  // operators.cpp
  ExprPtr unary(const clang::UnaryOperator* source, bool is_discarded);
  ExprPtr increment(const ExprPtr& place, bool is_down, bool returns_old);
  ExprPtr binary(const clang::BinaryOperator* source);
  ExprPtr logical(const clang::BinaryOperator* source);
  ExprPtr assignment(const clang::Expr* left, const std::function<ExprPtr()>& right, const std::string& op);
  ExprPtr conditional(const clang::AbstractConditionalOperator* source);
  void copy(const ExprPtr& to, const ExprPtr& from);

  // objects.cpp
  ExprPtr initializer_list(const clang::Expr* source, Arguments values, const clang::Expr* filler);
  ExprPtr aggregate(const clang::Expr* source, Arguments values);
  ExprPtr closure(const clang::LambdaExpr* source);
  ExprPtr allocation(const clang::CXXNewExpr* source);
  ExprPtr allocate(const ir::Type* pointer, std::vector<ExprPtr> operands, const std::string& pattern);
  ExprPtr release(const ExprPtr& pointer, const std::string& pattern);
  void check_destructor(const clang::Expr* object);

  // constructors.cpp
  ExprPtr construction(const clang::CXXConstructExpr* source);
  ExprPtr simple_construction(const clang::CXXConstructExpr* source);
  // Has `create` make the object from the operands and the pattern of its arguments, runs the constructor's
  // body on it, and returns its address.
  ExprPtr build(const clang::CXXConstructExpr* source,
                const std::function<ExprPtr(std::vector<ExprPtr>, const std::string&)>& create,
                std::size_t first_hole);
  const ir::Function* constructor_body(const clang::CXXConstructorDecl* constructor);
  ExprPtr adopt(const ExprPtr& member, const clang::Expr* source);
  void initialize(const ExprPtr& place, const clang::Expr* source);
  void constructor_prologue(const clang::CXXConstructorDecl* constructor);

  // calls.cpp
  ExprPtr call(const clang::CallExpr* source);
  ExprPtr direct_call(const CallSite& site, const clang::FunctionDecl* callee, std::vector<ExprPtr> arguments,
                      bool is_qualified);
  std::vector<ExprPtr> pass(const ir::Function& callee, Arguments arguments, bool has_object);
  ExprPtr object_address(const clang::Expr* object);
  std::string pattern_for(const CallSite& site, const clang::FunctionDecl* decl, const ir::Function& callee,
                          const std::vector<ExprPtr>& arguments, bool is_qualified);
  std::optional<ExprPtr> inline_call(const ir::Function& callee, const std::vector<ExprPtr>& arguments);

  // indirect_calls.cpp
  ExprPtr choose_callee(const CallSite& site, const std::vector<ExprPtr>& tests,
                        const std::function<ExprPtr(std::size_t)>& lower, ExprPtr otherwise = nullptr);
  ExprPtr virtual_call(const CallSite& site);
  ExprPtr pointer_call(const CallSite& site);
  ExprPtr member_pointer(const clang::ValueDecl* member, const ir::Type* type);
  ExprPtr pointed_field(const clang::BinaryOperator* source);
  ExprPtr pointed_method_call(const CallSite& site, const clang::BinaryOperator* access);

  // rewritten_calls.cpp. They return null where C++ has no such call.
  clang::Expr* stand_for(ExprPtr lowered, clang::QualType type, clang::ExprValueKind kind,
                         clang::SourceLocation where);
  clang::Expr* evaluated_once(const clang::Expr* source);
  clang::Expr* call_of(const clang::Expr* callee, Arguments arguments, clang::SourceLocation where);
  clang::Expr* call_of(llvm::StringRef in_std, Arguments arguments, clang::SourceLocation where);
  clang::Expr* converted_to(clang::QualType type, clang::Expr* source);
  ExprPtr invocation(const CallSite& site);
  ExprPtr range_algorithm(const CallSite& site);

  // std_function.cpp
  ExprPtr wrap_callable(clang::QualType wrapper, const clang::Expr* callable);
  ExprPtr function_operation(const CallSite& site, clang::QualType wrapper);
  ExprPtr function_call(const CallSite& site, clang::QualType wrapper);

  // bytes.cpp
  ExprPtr memory_call(const CallSite& site);
  ExprPtr typed_allocation(const clang::CastExpr* source);
  ExprPtr element_count(const clang::Expr* bytes, clang::QualType element);

  // library.cpp and containers.cpp. They return null for what they do not know.
  ExprPtr library_call(const CallSite& site);
  ExprPtr library_construction(const clang::CXXConstructExpr* source);
  ExprPtr library_record(const clang::Expr* source, Arguments values);
  ExprPtr search(const CallSite& site);
  ExprPtr pointer_operation(const CallSite& site);
  ExprPtr reverse_iterator_operation(const CallSite& site);
  ExprPtr record_operation(const CallSite& site);
  ExprPtr sequence_operation(const CallSite& site);
  ExprPtr vector_operation(const CallSite& site, const ExprPtr& vector);
  ExprPtr vector_construction(const ir::Type* type, Arguments arguments);
  ExprPtr copied_range(const ir::Type* type, const ExprPtr& first, const ExprPtr& count);
  ExprPtr view_construction(const ir::Type* type, Arguments arguments);
  // The first element and the length of an array, a vector or a view.
  std::pair<ExprPtr, ExprPtr> elements(const ExprPtr& range);

  // generated_code.cpp. It returns null for what it does not know.
  ExprPtr runtime_operation(const CallSite& site);

  // cuda_values.cpp, cuda_intrinsics.cpp and cuda_host.cpp. They return null for what they do not know.
  ExprPtr cuda_expression(const clang::Expr* source);
  ExprPtr cuda_construction(const clang::CXXConstructExpr* source);
  ExprPtr pointer_cast(const clang::CastExpr* source);
  ExprPtr narrow_operator(const clang::CXXOperatorCallExpr* source);
  ExprPtr narrow_call(const clang::CallExpr* source, const std::string& name);
  ExprPtr math_call(const clang::Expr* source, const std::string& name, std::vector<ExprPtr> operands);
  ExprPtr device_call(const clang::CallExpr* source, const std::string& name);
  ExprPtr atomic_call(const clang::CallExpr* source, const std::string& name);
  ExprPtr intrinsic_call(const clang::CallExpr* source, ir::Intrinsic intrinsic);
  bool cuda_declaration(const clang::VarDecl* decl);
  ExprPtr launch(const clang::CUDAKernelCallExpr* source);
  ExprPtr host_call(const clang::CallExpr* source, const std::string& name);
  ExprPtr device_allocation(const clang::CallExpr* source, const std::string& name);
  ExprPtr device_copy(const clang::CallExpr* source, const std::string& name);

  // openmp.cpp
  void directive(const clang::OMPExecutableDirective* source);
  void privatize(const clang::OMPExecutableDirective* source, bool is_in_iteration);
  void directed_loop(const clang::OMPLoopDirective* source);

  // unknown.cpp
  ExprPtr unknown(ir::Function description, std::string pattern, std::vector<ExprPtr> operands);
  ExprPtr unknown_operation(const clang::Expr* source, const std::string& pattern,
                            std::vector<ExprPtr> operands, const std::string& what, const std::string& why);
  ExprPtr as_text(const clang::Stmt* source, const std::string& what, const std::string& advice);
  void refuse(const clang::Stmt* source, const std::string& what, const std::string& advice);
  bool assertion(const clang::Expr* source);
  ExprPtr throw_expression(const clang::CXXThrowExpr* source);

  Unit& unit_;
  ir::Module& module_;
  ir::Function& function_;
  const clang::FunctionDecl* decl_;

  ir::Block* block_ = nullptr;
  std::shared_ptr<const ir::Origin> origin_;
  std::map<const clang::ValueDecl*, ExprPtr> places_;
  std::map<const clang::Expr*, ExprPtr> stand_ins_;
  const clang::Expr* discarded_ = nullptr;      // the expression whose value the statement drops
  std::vector<const clang::VarDecl*> statics_;  // that have to prove to be scratch space
  ExprPtr this_;
  std::vector<Target*> breaks_, continues_;
  std::map<const clang::LabelDecl*, Target> labels_;
  std::vector<const clang::OMPExecutableDirective*> directives_;  // around the statement
  int depth_ = 0;
};

// How many of a call's arguments the output spells out. It leaves out default ones, unless they have run
// already.
std::size_t count_written(llvm::ArrayRef<const clang::Expr*> arguments,
                          const std::vector<ir::ExprPtr>& lowered);
// A pointer as it was before its conversion to `void*`.
const clang::Expr* without_void_cast(const clang::Expr* pointer);
// The value of an expression of type void.
ir::ExprPtr nothing();
// The value in a place; for a choice between places, the choice between their values.
ir::ExprPtr load(const ir::ExprPtr& place);
// What the name of a field stands for: the referent, if it is a reference.
ir::ExprPtr field_of(ir::ExprPtr record, const ir::Field* field);
// The pointer that a std::unique_ptr owns; any other pointer is returned as it is.
ir::ExprPtr raw_pointer(const ir::ExprPtr& pointer);
ir::ExprPtr construct(const ir::Type* type, std::vector<ir::ExprPtr> operands,
                      std::vector<const ir::Field*> fields = {}, std::string pattern = "");
// The same value, which leaves whole every place that it is made from.
ir::ExprPtr without_move(const ir::ExprPtr& value);
// Spells out the conversion, if the object is the base of a larger one.
ir::ExprPtr sliced(const ir::ExprPtr& object);
ir::ExprPtr located(const ir::ExprPtr& expr, clang::SourceLocation where);

}  // namespace adtool::frontend
