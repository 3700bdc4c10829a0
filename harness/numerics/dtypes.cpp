#include "harness/numerics/dtypes.h"

#include "harness/base/errors.h"

namespace conform {

std::string dtype_name(at::ScalarType dtype) { return std::string(c10::getDtypeNames(dtype).first); }

at::ScalarType dtype_named(const std::string& name) {
  const auto& dtypes = c10::getStringToDtypeMap();
  const auto found = dtypes.find(name);
  if (found == dtypes.end()) {
    throw HarnessError("this PyTorch has no dtype " + name);
  }
  return found->second;
}

}  // namespace conform
