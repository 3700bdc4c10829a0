#include "harness/operators/sweep.h"

namespace conform {

CONFORM_PROBE(operator_calls) { sweep_operator(probe); }

}  // namespace conform
