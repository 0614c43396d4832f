// All the sample models in one file, so that they share one copy of the tangent rules.
#pragma once

#include "../../../samples/gpt2/gpt2.h"
#include "../../../samples/llama/llama.h"
#include "../../../samples/lstm/lstm.h"
#include "../../../samples/mlp/mlp.h"
