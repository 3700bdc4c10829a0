#include "harness/operators/sample_case.h"

namespace conform {

CONFORM_PROBE(operator_calls) { run_operator_case(probe); }

}  // namespace conform
