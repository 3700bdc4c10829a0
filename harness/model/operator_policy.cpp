#include "harness/model/operator_policy.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "harness/model/text.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;

/// The keys that hold one word, with their words.
const std::map<std::string, Words>& word_keys() {
  static const std::map<std::string, Words> keys = {
      {"compare", {"bits", "exact", "elementwise", "accumulated", "shape"}},
      {"invariant",
       {"gathered", "order", "pooled", "mode", "unique", "svd", "eigh", "eig", "eigenvalues", "qr", "reflectors", "lu",
        "packed_lu"}},
      {"collisions", {"along_dim", "flat", "indices"}},
      {"values", {"any", "finite", "structured"}},
      {"random", {"elements", "calls", "permutation", "dropout"}}};
  return keys;
}

void check_key(const JsonValue& value) {
  const std::string& key = value.key();
  if (const auto words = word_keys().find(key); words != word_keys().end()) {
    value.word(key, words->second);
  } else if (key == "scalars") {
    value.boolean();
  } else if (key == "range" && value.items().size() != 2) {
    value.fail("expected the least value and the greatest");
  } else {
    for (const JsonValue& item : value.items()) {
      if (key == "without") {
        item.word("variant",
                  {"layouts", "lazy", "forms", "sizes", "values", "mixing", "gradients", "device", "versions"});
      } else if (key == "host" || (key == "range" && item.is_string())) {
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

OperatorPolicy::OperatorPolicy(const JsonValue& source) {
  source.allow_keys({"operators", "reason", "dtypes", "exclude", "compare", "invariant", "collisions", "values",
                     "random", "range", "scalars", "without", "host", "host_results", "unspecified", "any_dtype"});
  source.at("reason").text();
  for (const JsonValue& pattern : source.at("operators").one_or_more()) {
    const std::string& text = pattern.text();
    patterns_.push_back(text.find("::") == std::string::npos ? "aten::" + text : text);
  }
  for (const JsonValue& dtype : source.items_at("dtypes")) {
    const std::optional<std::string> name = dtype.text() == "invalid" ? "invalid" : normal_dtype(dtype.text());
    if (!name) {
      dtype.fail_unknown("dtype", dtype.text(), dtypes());
    }
    dtypes_.push_back(*name);
  }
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

bool OperatorPolicy::matches(const std::string& name) const {
  const size_t dot = name.find('.');
  const std::string_view family = std::string_view(name).substr(0, dot);
  const std::string overload = dot == std::string::npos ? name + ".default" : name;
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return glob_matches(pattern, pattern.find('.') == std::string::npos ? family : overload);
  });
}

bool OperatorPolicy::covers(const std::string& dtype) const {
  return dtypes_.empty() || std::ranges::find(dtypes_, dtype) != dtypes_.end();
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
