// A planted fault, or a reduced build, is an edit of the reference's parts before they are installed.
#pragma once

#include "reference_backend/integration/parts.h"

namespace openreg::faults {

using namespace openreg::reference;

using Edit = void (*)(Parts& parts);

bool offer(const char* name, Edit edit);

}  // namespace openreg::faults

/// Defines the edit that OPENREG_FAULT=name chooses; its body has a `Parts& parts`. Write it at the start
/// of a line: the build reads the names from the sources.
#define OPENREG_FAULT(name)                                                                         \
  static void edit_##name(::openreg::reference::Parts& parts);                                      \
  [[maybe_unused]] static const bool offered_##name = ::openreg::faults::offer(#name, edit_##name); \
  static void edit_##name([[maybe_unused]] ::openreg::reference::Parts& parts)
