// Writes a program as a C++ header: a struct for each class of module with weights, and a function for each
// way in which one is called.
#pragma once

#include "importer/program.h"

namespace adtool::importer {

// Not yet formatted. What cannot be written goes to the program's obstacles.
std::string model_text(Program& program, const std::string& name_space);

}  // namespace adtool::importer
