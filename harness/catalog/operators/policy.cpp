#include "harness/catalog/operators/policy.h"

#include <nlohmann/json.hpp>

#include <map>

namespace conform {
namespace {

using Words = std::vector<std::string>;

/// The keys that hold one word, with their words.
const std::map<std::string, Words>& word_keys() {
  static const std::map<std::string, Words> keys = {
      {"compare", {"bits", "exact", "elementwise", "accumulated", "shape"}},
      {"invariant",
       {"gathered", "tied", "order", "pooled", "mode", "unique", "svd", "eigh", "eig", "eigenvalues", "qr",
        "reflectors", "lu", "packed_lu"}},
      {"ambiguous", {"along_dim", "flat", "indices", "lone_elements"}},
      {"values", {"any", "finite", "ordinary", "structured"}},
      {"random", {"elements", "calls", "permutation", "dropout"}}};
  return keys;
}

void check_key(const JsonValue& value) {
  const std::string& key = value.key();
  if (const auto words = word_keys().find(key); words != word_keys().end()) {
    value.word(key, words->second);
  } else if (key == "scalars" || key == "near_zero") {
    value.boolean();
  } else if (key == "longest") {
    value.integer();
  } else if (key == "range" && value.items().size() != 2) {
    value.fail("expected the least value and the greatest");
  } else {
    for (const JsonValue& item : value.items()) {
      if (key == "without") {
        item.word("variant", {"layouts", "broadcast", "lazy", "forms", "sizes", "empty", "values", "mixing",
                              "flags", "gradients", "device", "versions"});
      } else if (key == "host" || key == "excuses" || (key == "range" && item.is_string())) {
        item.text();
      } else if (key == "range") {
        item.number();
      } else {
        item.integer();
      }
    }
  }
}

}  // namespace

OperatorPolicy::OperatorPolicy(const JsonValue& source) : OperatorScope(source) {
  source.allow_keys({"operators", "reason", "dtypes", "exclude", "compare", "invariant", "ambiguous",
                     "values", "random", "range", "scalars", "without", "host", "host_results", "unspecified",
                     "statistics", "excuses", "longest", "near_zero"});
  source.at("reason").text();
  nlohmann::json keys = nlohmann::json::object();
  for (const JsonValue& value : source.members()) {
    const std::string& key = value.key();
    if (key == "exclude") {
      exclude_ = value.boolean();
    } else if (key != "operators" && key != "reason" && key != "dtypes") {
      check_key(value);
      keys[key] = value.raw();
    }
  }
  keys_ = std::make_shared<const nlohmann::json>(std::move(keys));
}

bool OperatorPolicy::excludes(const std::string& dtype) const { return exclude_ && covers(dtype); }

void OperatorPolicy::apply(const std::string& dtype, nlohmann::json& policy) const {
  if (!covers(dtype)) {
    return;
  }
  for (const auto& [key, value] : keys_->items()) {
    if (value.is_array() && key != "range" && policy.contains(key)) {
      policy[key].insert(policy[key].end(), value.begin(), value.end());
    } else {
      policy[key] = value;
    }
  }
}

}  // namespace conform
