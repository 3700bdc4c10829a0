// Installs the reference's parts with the edit that OPENREG_FAULT names.

#include <cstdio>
#include <cstdlib>

#include "reference_backend/faults/fault.h"

namespace openreg::faults {
namespace {

std::map<std::string, Edit>& edits() {
  static std::map<std::string, Edit> all = {{"none", [](Parts& /*parts*/) {}}};
  return all;
}

// This file is linked last, so every edit has been offered by now.
[[maybe_unused]] const bool registered = [] {
  const char* name = std::getenv("OPENREG_FAULT");
  const auto chosen = edits().find(name == nullptr ? "" : name);
  if (chosen == edits().end()) {
    // An exception would abort the process from inside the loader.
    std::fprintf(stderr,
                 "OPENREG_FAULT is '%s', which names no fault of this library; it registers nothing\n",
                 name == nullptr ? "" : name);
    return false;
  }
  Parts parts = reference_parts();
  chosen->second(parts);
  install(std::move(parts));
  return true;
}();

}  // namespace

bool offer(const char* name, Edit edit) { return edits().emplace(name, edit).second; }

}  // namespace openreg::faults
