// All that a tensor model needs: Tensor, its operators and their rules.
#pragma once

#include <tuple>

#include "ad/adjoint_hooks.h"
#include "ad/annotations.h"
#include "ad/device.h"
#include "ad/error.h"
#include "ad/factories.h"
#include "ad/host.h"
#include "ad/ops/accumulate.h"
#include "ad/ops/activation.h"
#include "ad/ops/arithmetic.h"
#include "ad/ops/attention.h"
#include "ad/ops/compare.h"
#include "ad/ops/convert.h"
#include "ad/ops/convolution.h"
#include "ad/ops/index.h"
#include "ad/ops/loss.h"
#include "ad/ops/math.h"
#include "ad/ops/normalize.h"
#include "ad/ops/product.h"
#include "ad/ops/reduce.h"
#include "ad/ops/slice.h"
#include "ad/ops/view.h"
#include "ad/tensor.h"

#if defined(__ADTOOL__) && defined(AD_DETAIL_TANGENT_RULES)
#include "ad/detail/tangent_rules.h"
#endif
