#include "harness/catalog/operators/scope.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/catalog/dtype_names.h"

namespace conform {

OperatorScope::OperatorScope(const JsonValue& source) {
  for (const JsonValue& pattern : source.at("operators").one_or_more()) {
    const std::string& text = pattern.text();
    patterns_.push_back(text.find("::") == std::string::npos ? "aten::" + text : text);
  }
  for (const JsonValue& dtype : source.items_at("dtypes")) {
    dtypes_.push_back(dtype.text() == "invalid" ? dtype.text() : read_dtype(dtype));
  }
}

bool OperatorScope::matches(const std::string& name) const {
  const size_t dot = name.find('.');
  const std::string_view family = std::string_view(name).substr(0, dot);
  const std::string overload = dot == std::string::npos ? name + ".default" : name;
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return glob_matches(pattern, pattern.find('.') == std::string::npos ? family : overload);
  });
}

bool OperatorScope::covers(const std::string& dtype) const {
  return dtypes_.empty() || std::ranges::find(dtypes_, dtype) != dtypes_.end();
}

}  // namespace conform
