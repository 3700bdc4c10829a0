#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/summary/failure.h"

namespace conform {

/// How to write each kernel of the PyTorch that this program was built for.
class KernelGuide {
 public:
  KernelGuide();

  /// The overloads that a name means: itself, or all of an operator's. `aten::` may be left out.
  std::vector<std::string> overloads_named(const std::string& name) const;
  /// Its schema, its C++ signature and its registration. Empty for an unknown one.
  std::vector<Field> fields(const std::string& overload) const;

 private:
  struct Declaration {
    std::string signature;
    std::string schema;
    bool has_default = false;
  };

  std::map<std::string, Declaration> declarations_;
};

}  // namespace conform
