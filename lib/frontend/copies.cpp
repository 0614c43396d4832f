#include "frontend/copies.h"

#include <llvm/ADT/StringSet.h>

#include <map>
#include <set>

#include "frontend/marks.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;

namespace {

// Looks through copies, std::move and std::exchange.
const Expr* bare(const Expr* expr) {
  expr = expr->IgnoreUnlessSpelledInSource()->IgnoreParenImpCasts();
  if (const auto* list = dyn_cast<InitListExpr>(expr); list != nullptr && list->getNumInits() == 1)
    return bare(list->getInit(0));
  if (const auto* copy = dyn_cast<CXXConstructExpr>(expr);
      copy != nullptr && copy->getConstructor()->isCopyOrMoveConstructor())
    return bare(copy->getArg(0));
  const auto* call = dyn_cast<CallExpr>(expr);
  const FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
  const bool hands_on =
      callee != nullptr && is_library(callee) &&
      ((name_of(callee) == "move" && call->getNumArgs() == 1) || name_of(callee) == "exchange");
  return hands_on ? bare(call->getArg(0)) : expr;
}

// The way from an object to a part of it, such as `.rows[i]`.
struct Path {
  const Expr* object = nullptr;
  std::string steps = {};
};

Path path_to(const Expr* expr, const ASTContext& ast) {
  expr = bare(expr);
  const auto extended = [&](const Expr* whole, const std::string& step, llvm::ArrayRef<const Expr*> indices) {
    Path path = path_to(whole, ast);
    llvm::raw_string_ostream out(path.steps);
    out << step;
    for (const Expr* index : indices) index->printPretty(out << ',', nullptr, ast.getPrintingPolicy());
    return path;
  };
  if (const auto* member = dyn_cast<MemberExpr>(expr))
    return extended(member->getBase(), '.' + name_of(member->getMemberDecl()), {});
  if (const auto* item = dyn_cast<ArraySubscriptExpr>(expr))
    return extended(item->getBase(), "[", {item->getIdx()});
  if (const auto* op = dyn_cast<UnaryOperator>(expr); op != nullptr && op->getOpcode() == UO_Deref)
    return path_to(op->getSubExpr(), ast);
  if (const auto* call = dyn_cast<CXXMemberCallExpr>(expr); call != nullptr && call->getNumArgs() == 0 &&
                                                            call->getMethodDecl() != nullptr &&
                                                            !is_library(call->getMethodDecl())) {
    const auto* body = dyn_cast_or_null<CompoundStmt>(call->getMethodDecl()->getBody());
    const auto* getter =
        body != nullptr && body->size() == 1 ? dyn_cast<ReturnStmt>(body->body_front()) : nullptr;
    const Path part =
        getter != nullptr && getter->getRetValue() != nullptr ? path_to(getter->getRetValue(), ast) : Path{};
    if (isa_and_nonnull<CXXThisExpr>(part.object))
      return extended(call->getImplicitObjectArgument(), part.steps, {});
  }
  const auto* op = dyn_cast<CXXOperatorCallExpr>(expr);
  if (op != nullptr && (op->getOperator() == OO_Subscript || op->getOperator() == OO_Call))
    return extended(op->getArg(0), "[", llvm::ArrayRef(op->getArgs(), op->getNumArgs()).drop_front());
  return {expr};
}

// The two sides of an assignment or a swap.
std::pair<const Expr*, const Expr*> sides(const Stmt* node) {
  if (const auto* op = dyn_cast<BinaryOperator>(node); op != nullptr && op->getOpcode() == BO_Assign)
    return {op->getLHS(), op->getRHS()};
  const auto* call = dyn_cast<CallExpr>(node);
  const FunctionDecl* callee = call != nullptr && call->getNumArgs() == 2 ? call->getDirectCallee() : nullptr;
  if (callee == nullptr || (name_of(callee) != "operator=" && name_of(callee) != "swap")) return {};
  return {call->getArg(0), call->getArg(1)};
}

bool computes(const Stmt* node) {
  const auto* expr = dyn_cast<Expr>(node);
  if (expr == nullptr || !expr->getType()->isRealFloatingType()) return false;
  if (const auto* op = dyn_cast<BinaryOperator>(expr)) return op->getOpcode() != BO_Assign;
  if (const auto* op = dyn_cast<UnaryOperator>(expr)) return op->getOpcode() != UO_Deref;
  if (const auto* cast = dyn_cast<CastExpr>(expr)) return cast->getCastKind() == CK_IntegralToFloating;
  const auto* call = dyn_cast<CallExpr>(expr);
  return isa<FloatingLiteral>(expr) ||
         (call != nullptr && expr->isPRValue() && !isa<CXXOperatorCallExpr>(call));
}

// The number of elements in an array of any rank; no list of indices covers memory of another kind.
std::size_t length_of(QualType type, const ASTContext& ast) {
  if (const ConstantArrayType* array = ast.getAsConstantArrayType(type))
    return ast.getConstantArrayElementCount(array);
  if (library_class(type) != "array") return SIZE_MAX;
  return cast<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl())
      ->getTemplateArgs()[1]
      .getAsIntegral()
      .getZExtValue();
}

// Follows one copy or move through the functions that it hands the original to.
class CopyCheck {
 public:
  CopyCheck(Sema& sema, const CXXRecordDecl* record) : sema_(sema), record_(record) {}

  bool passes(const CXXMethodDecl* method) {
    follow(method);
    const auto is_read = [&](const FieldDecl* field) {
      return read_.contains(field) || field->isZeroSize(sema_.Context);
    };
    const auto is_copied = [&](const CXXBaseSpecifier& base) {
      const CXXRecordDecl* part = base.getType()->getAsCXXRecordDecl();
      return part->field_empty() || read_.contains(part) || llvm::all_of(part->fields(), is_read);
    };
    const auto is_covered = [&](const auto& picked) {
      const auto& [field, items] = picked;
      return items.size() >= length_of(field->getType(), sema_.Context);
    };
    return !differs_ && std::ranges::includes(handed_on_, data_) && llvm::all_of(picked_, is_covered) &&
           llvm::all_of(record_->fields(), is_read) && llvm::all_of(record_->bases(), is_copied);
  }

 private:
  bool is_whole(const Expr* expr) const {
    const Expr* object = path_to(expr, sema_.Context).object;
    const QualType type =
        object->getType()->isPointerType() ? object->getType()->getPointeeType() : object->getType();
    return isa<CXXThisExpr, DeclRefExpr>(object) &&
           sema_.Context.hasSameUnqualifiedType(type, type_of(record_));
  }

  // The fields with floating-point data that an expression names, in this object or in another.
  std::vector<const MemberExpr*> data_in(const Stmt* expr) const {
    std::vector<const MemberExpr*> found;
    any_child(expr, [&](const Stmt* node) {
      if (is_data(node)) found.push_back(cast<MemberExpr>(node));
      return false;
    });
    return found;
  }

  bool is_data(const Stmt* node) const {
    const auto* member = dyn_cast<MemberExpr>(node);
    const auto* field = member != nullptr ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
    return field != nullptr && field->getParent() == record_ &&
           leads_to(field->getType(), [](QualType part) { return part->isRealFloatingType(); });
  }

  void accept(const Stmt* expr) {
    for (const MemberExpr* member : data_in(expr)) handed_on_.insert(member);
  }

  // Accepts what takes one field as a whole: `new T(*other.p)`, `std::copy(other.v, other.v + n, v)`.
  void accept_transfer(const Expr* expr, std::string field) {
    const std::vector<const MemberExpr*> named = data_in(expr);
    if (field.empty() && !named.empty()) field = '.' + name_of(named[0]->getMemberDecl());
    const bool is_backwards = any_child(expr, [](const Stmt* node) {
      return isa<Expr>(node) && library_class(cast<Expr>(node)->getType()) == "reverse_iterator";
    });
    if (!is_backwards &&
        llvm::all_of(named, [&](auto* each) { return '.' + name_of(each->getMemberDecl()) == field; }))
      accept(expr);
  }

  void store(const std::string& steps, const Expr* from) {
    const auto* list = dyn_cast<InitListExpr>(from->IgnoreImplicit());
    if (list != nullptr && list->getType()->isArrayType()) {
      for (unsigned i = 0; i < list->getNumInits(); ++i)
        store(steps + "[," + std::to_string(i), list->getInit(i));
      return;
    }
    if (list != nullptr && library_class(list->getType()) == "array" && list->getNumInits() == 1)
      return store(steps, list->getInit(0));
    const Path source = path_to(from, sema_.Context);
    if (!is_whole(from) || source.steps.empty()) return accept_transfer(from, steps);
    differs_ = differs_ || source.steps != steps;
    accept(from);
    const std::vector<const MemberExpr*> named = data_in(from);
    const std::size_t index = steps.find("[,");
    if (named.size() == 1 && index != std::string::npos && llvm::isDigit(steps[index + 2]))
      picked_[named[0]->getMemberDecl()].insert(steps);
  }

  // Each use of the original's data has to be one that is known to hand it on unchanged, or to ask its size.
  void account_for(const Stmt* node) {
    static const llvm::StringSet<> transfers = {"copy",   "copy_n", "memcpy", "memmove", "uninitialized_copy",
                                                "assign", "swap",   "reset",  "insert"};
    static const llvm::StringSet<> questions = {"size",       "empty",         "capacity",
                                                "clear",      "operator bool", "has_value",
                                                "operator==", "operator!=",    "free"};
    if (is_data(node) && !isa<CXXThisExpr>(cast<MemberExpr>(node)->getBase()->IgnoreParenImpCasts()))
      data_.insert(node);
    const auto* call = dyn_cast<CallExpr>(node);
    const FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
    const std::string name = callee != nullptr && is_library(callee) ? name_of(callee) : "";
    if (transfers.contains(name)) accept_transfer(call, "");
    const auto* op = dyn_cast<BinaryOperator>(node);
    const auto* tested = dyn_cast<CastExpr>(node);
    if (questions.contains(name) || (op != nullptr && op->isEqualityOp()) ||
        isa<UnaryExprOrTypeTraitExpr, CXXDeleteExpr>(node) ||
        (tested != nullptr && tested->getCastKind() == CK_PointerToBoolean))
      accept(node);
  }

  void visit(const Stmt* node, bool is_lent) {
    differs_ = differs_ || (computes(node) && !(isa<CXXMemberCallExpr>(node) && is_whole(cast<Expr>(node))));
    account_for(node);
    if (const auto [to, from] = sides(node); to != nullptr && is_whole(to)) {
      accept(to);
      store(path_to(to, sema_.Context).steps, from);
    }
    if (const auto* member = dyn_cast<MemberExpr>(node);
        member != nullptr && (is_lent || !isa<CXXThisExpr>(member->getBase()->IgnoreParenImpCasts())))
      read_.insert(member->getMemberDecl());
    if (const auto* cast = dyn_cast<CastExpr>(node);
        cast != nullptr && cast->getCastKind() == CK_DerivedToBase && cast->isGLValue())
      read_.insert(cast->getType()->getAsCXXRecordDecl());
    const auto is_object = [&](const Expr* e) {
      return is_whole(e) && path_to(e, sema_.Context).steps.empty();
    };
    const auto is_other = [&](const Expr* e) { return is_object(e) && isa<DeclRefExpr>(bare(e)); };
    if (const auto* built = dyn_cast<CXXConstructExpr>(node);
        built != nullptr && built->getType()->getAsCXXRecordDecl() == record_) {
      delegate(built);
    } else if (const auto* call = dyn_cast<CallExpr>(node);
               call != nullptr && call->getDirectCallee() != nullptr) {
      const auto* dotted = dyn_cast<CXXMemberCallExpr>(call);
      const bool is_on_other = dotted != nullptr
                                   ? is_other(dotted->getImplicitObjectArgument())
                                   : isa<CXXOperatorCallExpr>(call) && is_other(call->getArg(0));
      if (is_on_other || llvm::any_of(call->arguments(), is_object))
        follow(call->getDirectCallee(), is_on_other);
    }
  }

  void delegate(const CXXConstructExpr* built) {
    const auto* target = dyn_cast_or_null<CXXConstructorDecl>(built->getConstructor()->getDefinition());
    if (built->getConstructor()->isCopyOrMoveConstructor()) return follow(built->getConstructor());
    if (target == nullptr) return;
    for (const CXXCtorInitializer* initializer : target->inits()) {
      const auto* name = dyn_cast<DeclRefExpr>(bare(initializer->getInit()));
      const auto* parameter = name != nullptr ? dyn_cast<ParmVarDecl>(name->getDecl()) : nullptr;
      if (parameter != nullptr && initializer->isMemberInitializer())
        store('.' + name_of(initializer->getMember()), built->getArg(parameter->getFunctionScopeIndex()));
    }
  }

  // `is_lent` is set in a method of the original, where `this` is what is read.
  void follow(const FunctionDecl* function, bool is_lent = false) {
    if (!seen_.emplace(function->getCanonicalDecl(), is_lent).second) return;
    if (!function->hasBody() && function->isImplicitlyInstantiable())
      sema_.InstantiateFunctionDefinition(record_->getLocation(), const_cast<FunctionDecl*>(function));
    // Without a body there is nothing to hold against it, and a derivative that reaches it is refused.
    if (!function->hasBody() || function->isDefaulted() || is_library(function)) {
      read_.insert(record_->field_begin(), record_->field_end());
      for (const CXXBaseSpecifier& base : record_->bases())
        read_.insert(base.getType()->getAsCXXRecordDecl());
      return;
    }
    const auto look = [&](const Stmt* node) {
      visit(node, is_lent);
      return false;
    };
    any_child(function->getBody(), look);
    const auto* constructor = dyn_cast<CXXConstructorDecl>(function->getDefinition());
    if (constructor == nullptr) return;
    for (const CXXCtorInitializer* initializer : constructor->inits()) {
      any_child(initializer->getInit(), look);
      if (initializer->isMemberInitializer())
        store('.' + name_of(initializer->getMember()), initializer->getInit());
    }
  }

  Sema& sema_;
  const CXXRecordDecl* record_;
  std::set<const Decl*> read_;  // the fields and bases of the original
  std::set<const Stmt*> data_, handed_on_;
  std::map<const ValueDecl*, std::set<std::string>> picked_;  // the elements that are copied one by one
  std::set<std::pair<const FunctionDecl*, bool>> seen_;
  bool differs_ = false;
};

// Whether a move takes each member as it is, and otherwise only frees its own memory and empties the
// original.
bool steals(const CXXMethodDecl* method) {
  const ASTContext& ast = method->getASTContext();
  std::set<std::string> taken;
  const auto take = [&](const std::string& steps, const Expr* from) {
    const Path source = path_to(from, ast);
    return isa<DeclRefExpr>(source.object) && source.steps == steps && taken.insert(steps).second;
  };
  const std::function<bool(const Stmt*)> is_part = [&](const Stmt* node) {
    if (const auto* guard = dyn_cast<IfStmt>(node)) {
      const bool tests_self =
          any_child(guard->getCond(), [](const Stmt* s) { return isa<CXXThisExpr>(s); }) &&
          !any_child(guard->getCond(), [](const Stmt* s) { return isa<MemberExpr>(s); });
      return tests_self && guard->getElse() == nullptr && is_part(guard->getThen());
    }
    if (isa<CompoundStmt>(node)) return llvm::all_of(node->children(), is_part);
    const auto [to, from] = sides(isa<Expr>(node) ? cast<Expr>(node)->IgnoreImplicit() : node);
    if (to == nullptr || (isa<CallExpr>(node) && !isa<CXXOperatorCallExpr>(node)))
      return isa<ReturnStmt, CXXDeleteExpr>(node);
    const Path target = path_to(to, ast);
    return isa<CXXThisExpr>(target.object)
               ? take(target.steps, from)
               : (isa<DeclRefExpr>(target.object) && !target.steps.empty() && from->isEvaluatable(ast));
  };
  if (const auto* constructor = dyn_cast<CXXConstructorDecl>(method)) {
    for (const CXXCtorInitializer* initializer : constructor->inits()) {
      if (!initializer->isMemberInitializer()) return false;
      if (initializer->isWritten() && !take('.' + name_of(initializer->getMember()), initializer->getInit()))
        return false;
    }
  }
  return is_part(method->getBody()) && method->getParent()->getNumBases() == 0 &&
         llvm::all_of(method->getParent()->fields(),
                      [&](const FieldDecl* field) { return taken.contains('.' + name_of(field)); });
}

}  // namespace

bool is_memberwise(const CXXMethodDecl* method) {
  if (!method->isUserProvided() || in_system_header(method)) {
    if (in_system_header(method) || method->isTrivial()) return true;
    // A defaulted member is only as simple as those of its parts.
    const auto copies_simply = [&](QualType type) {
      const CXXRecordDecl* part = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
      if (part == nullptr) return true;
      return llvm::all_of(part->methods(), [&](const CXXMethodDecl* other) {
        const auto* constructor = dyn_cast<CXXConstructorDecl>(other);
        const bool is_twin = isa<CXXConstructorDecl>(method)
                                 ? constructor != nullptr && constructor->isCopyOrMoveConstructor()
                                 : other->isCopyAssignmentOperator() || other->isMoveAssignmentOperator();
        return !is_twin || is_memberwise(other);
      });
    };
    const CXXRecordDecl* record = method->getParent();
    return llvm::all_of(record->fields(), [&](auto* field) { return copies_simply(field->getType()); }) &&
           llvm::all_of(record->bases(), [&](auto& base) { return copies_simply(base.getType()); });
  }
  const auto* definition = cast_or_null<CXXMethodDecl>(method->getDefinition());
  if (definition == nullptr || !definition->hasBody()) return false;
  const bool is_move = definition->getParamDecl(0)->getType()->isRValueReferenceType();
  return (is_move || (isa<CXXConstructorDecl>(definition) && definition->hasTrivialBody())) &&
         steals(definition);
}

bool copy_equals_original(Sema& sema, const CXXRecordDecl* record) {
  return llvm::all_of(record->methods(), [&](const CXXMethodDecl* method) {
    const auto* constructor = dyn_cast<CXXConstructorDecl>(method);
    const bool copies = constructor != nullptr
                            ? constructor->isCopyOrMoveConstructor()
                            : method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator();
    return !copies || !method->isUserProvided() || CopyCheck(sema, record).passes(method);
  });
}

}  // namespace adtool::frontend
