// Judges the copy and move constructors and assignments that a class defines for itself.
#pragma once

#include "frontend/clang.h"

namespace adtool::frontend {

// Whether a copy constructor or assignment does nothing but copy or move each member.
bool is_memberwise(const clang::CXXMethodDecl* method);

// Generated code makes copies of its own, so none may compute, leave out a member or put one in another's
// place.
bool copy_equals_original(clang::Sema& sema, const clang::CXXRecordDecl* record);

}  // namespace adtool::frontend
