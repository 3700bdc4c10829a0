// The only code that runs when libopenreg_reference.so is loaded.

#include "reference_backend/integration/parts.h"

namespace openreg::reference {
namespace {

[[maybe_unused]] const bool registered = [] {
  install(reference_parts());
  return true;
}();

}  // namespace
}  // namespace openreg::reference
