// Installs the reference's parts with the edits that OPENREG_FAULT names.

#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "reference_backend/faults/fault.h"

namespace openreg::faults {
namespace {

std::map<std::string, Edit>& edits() {
  static std::map<std::string, Edit> all = {{"none", [](Parts& /*parts*/) {}}};
  return all;
}

// This file comes last, so every edit has been offered by now.
[[maybe_unused]] const bool registered = [] {
  const char* variable = std::getenv("OPENREG_FAULT");
  std::istringstream names(std::string(variable == nullptr ? "" : variable) + ",");
  Parts parts = reference_parts();
  for (std::string name; std::getline(names, name, ',');) {
    const auto chosen = edits().find(name);
    if (chosen == edits().end()) {
      // An exception would abort the process from inside the loader.
      std::fprintf(stderr,
                   "OPENREG_FAULT has '%s', which names no fault of this library; it registers nothing\n",
                   name.c_str());
      return false;
    }
    chosen->second(parts);
  }
  install(std::move(parts));
  return true;
}();

}  // namespace

bool offer(const char* name, Edit edit) { return edits().emplace(name, edit).second; }

}  // namespace openreg::faults
