#include "harness/catalog/areas.h"

#include <algorithm>

namespace conform {

const std::vector<std::string>& areas() {
  static const std::vector<std::string> all = {
      "registration", "device",   "tensor",      "copy",       "view",          "storage",  "memory",
      "streams",      "programs", "graphs",      "rng",        "serialization", "dlpack",   "fallback",
      "precision",    "autograd", "amp",         "sparse",     "nested",        "compile",  "opaque",
      "process",      "profiler", "distributed", "frameworks", "ops",           "workload", "environment"};
  return all;
}

bool area_before(std::string_view left, std::string_view right) {
  const auto place = [](std::string_view area) {
    return std::pair(std::find(areas().begin(), areas().end(), area), area);
  };
  return left != right && place(left) < place(right);
}

const std::vector<std::string>& opt_ins() {
  static const std::vector<std::string> all = {"large", "oom", "multiprocess"};
  return all;
}

}  // namespace conform
