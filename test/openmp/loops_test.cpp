#include "loop_check.h"
#include "loops.ad.h"

CHECK_LOOP(elementwise, true)
CHECK_LOOP(reduction, true)
CHECK_LOOP(matrix_vector)
CHECK_LOOP(stencil)
CHECK_LOOP(heat, true)
CHECK_LOOP(gather)
CHECK_LOOP(scatter)
CHECK_LOOP(bodies, true)
CHECK_LOOP(private_variables, true)
CHECK_LOOP(region)
CHECK_LOOP(strides)
CHECK_LOOP(fields)
CHECK_LOOP(batch)
CHECK_LOOP(views)
CHECK_LOOP(lanes, true)
CHECK_LOOP(one_thread)
