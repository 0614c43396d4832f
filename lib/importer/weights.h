// Copies the weights of an archive into a safetensors file.
#pragma once

#include <ostream>

#include "importer/archive.h"
#include "importer/program.h"

namespace adtool::importer {

void write_weights(const Archive& archive, std::vector<Stored> weights, std::ostream& out);

}  // namespace adtool::importer
