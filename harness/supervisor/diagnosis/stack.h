#pragma once

#include <string>

namespace conform {

/// The C++ name of a symbol, or the symbol itself when it has none.
std::string demangle(const std::string& symbol);

/// A worker's stack file, made fit for a report: native frames named and demangled, paths shortened, and the
/// whole printable and bounded.
std::string readable_stack(const std::string& raw);

}  // namespace conform
