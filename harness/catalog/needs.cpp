#include "harness/catalog/needs.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "harness/base/lists.h"
#include "harness/base/text.h"
#include "harness/catalog/matrix.h"

namespace conform {
namespace {

using Words = std::vector<std::string>;
using Providers = std::map<std::string, std::string, std::less<>>;

void remove_repeats(Words& ids) {
  std::unordered_set<std::string> seen;
  std::erase_if(ids, [&](const std::string& id) { return !seen.insert(id).second; });
}

Words values_of(const Case& point, const Words& keys) {
  Words values;
  for (const std::string& key : keys) {
    values.push_back(id_word(point.parameters.at(key)));
  }
  return values;
}

Words implied_capabilities(const Case& point) {
  Words capabilities;
  for (const auto& [key, value] : point.parameters.items()) {
    if (is_dtype_key(key) && !key.starts_with("host_")) {
      capabilities.push_back(id_word(value));
    } else if ((key == "on" || key == "current") && value == "second") {
      capabilities.emplace_back("multi_device");
    }
  }
  std::erase(capabilities, point.provides);
  return capabilities;
}

class Resolver {
 public:
  Resolver(const std::vector<Declaration>& declarations, const Providers& providers) : providers_(providers) {
    for (const Declaration& declaration : declarations) {
      families_[declaration.id].push_back(&declaration);
      for (const Case& point : declaration.cases) {
        ids_.insert(point.id);
      }
    }
  }

  void resolve(const JsonValue& source, Case& point) {
    for (const JsonValue& need : source.items_at("needs")) {
      const std::string& name = need.text();
      if (name == kCleanExitCase) {
        need.fail(name + " is judged after every other case, so none can need it");
      } else if (name.find('.') == std::string::npos) {
        point.needs.push_back(provider(need));
      } else if (ids_.contains(name)) {
        point.needs.push_back(name);
      } else {
        add_agreeing(need, point);
      }
    }
    for (const std::string& capability : implied_capabilities(point)) {
      if (!providers_.contains(capability)) {
        source.fail("the parameters of " + point.id + " need the capability " + in_quotes(capability) +
                    ", which no case provides");
      }
      point.needs.push_back(providers_.at(capability));
    }
    for (const JsonValue& use : source.items_at("uses")) {
      const bool is_case = ids_.contains(use.text()) && use.text() != kCleanExitCase;
      point.uses.push_back(is_case ? use.text() : provider(use));
    }
    remove_repeats(point.needs);
    remove_repeats(point.uses);
  }

 private:
  /// The ids of a declaration's cases, by their values for some keys.
  using Groups = std::map<Words, Words>;

  const std::string& provider(const JsonValue& name) const {
    const auto found = providers_.find(name.text());
    if (found == providers_.end()) {
      name.fail_unknown("capability", name.text(), keys_of(providers_));
    }
    return found->second;
  }

  const Groups& groups(const Declaration& declaration, const Words& keys) {
    const auto [entry, is_new] = groups_.try_emplace({&declaration, keys});
    if (is_new) {
      for (const Case& point : declaration.cases) {
        entry->second[values_of(point, keys)].push_back(point.id);
      }
    }
    return entry->second;
  }

  void add_agreeing(const JsonValue& need, Case& point) {
    const auto family = families_.find(need.text());
    if (family == families_.end()) {
      std::set<std::string> known(ids_.begin(), ids_.end());
      for (const auto& [id, declarations] : families_) {
        known.insert(id);
      }
      need.fail_unknown("case", need.text(), {known.begin(), known.end()});
    }
    const size_t before = point.needs.size();
    for (const Declaration* declaration : family->second) {
      Words shared = declaration->matrix_keys;
      std::erase_if(shared, [&](const std::string& key) { return !point.parameters.contains(key); });
      const Groups& candidates = groups(*declaration, shared);
      if (const auto group = candidates.find(values_of(point, shared)); group != candidates.end()) {
        point.needs.insert(point.needs.end(), group->second.begin(), group->second.end());
      }
    }
    const std::string advice = "; name one in full, such as " + family->second.front()->cases.front().id;
    if (point.needs.size() == before) {
      need.fail("no combination of " + need.text() + " agrees with " + point.id + advice);
    }
    if (point.needs.size() - before > kMaxCasesOfNeed) {
      need.fail("stands for more than the limit of " + counted(kMaxCasesOfNeed, "case") + advice);
    }
  }

  const Providers& providers_;
  std::unordered_set<std::string_view> ids_;
  std::unordered_map<std::string, std::vector<const Declaration*>> families_;
  std::map<std::pair<const Declaration*, Words>, Groups> groups_;
};

}  // namespace

void resolve_needs(std::vector<Declaration>& declarations, const Providers& providers) {
  Resolver resolver(declarations, providers);
  for (Declaration& declaration : declarations) {
    for (Case& point : declaration.cases) {
      resolver.resolve(declaration.source, point);
    }
  }
}

NeedsOrder order_by_needs(const Catalog& catalog, const std::vector<size_t>& wanted) {
  enum class State { settled, waiting, open };
  std::vector<State> states(catalog.cases.size(), State::settled);
  for (const size_t index : wanted) {
    states[index] = State::waiting;
  }
  NeedsOrder result;
  // A stack of our own, as a chain of needs may be deeper than the thread's.
  std::vector<size_t> path;
  std::vector<size_t> edges_taken(catalog.cases.size(), 0);
  const auto visit = [&](size_t index) {
    if (states[index] == State::waiting) {
      states[index] = State::open;
      path.push_back(index);
    }
  };
  for (const size_t start : wanted) {
    visit(start);
    while (!path.empty()) {
      const size_t current = path.back();
      const Case& point = catalog.cases[current];
      const size_t edge = edges_taken[current]++;
      if (edge == point.needs.size() + point.uses.size()) {
        states[current] = State::settled;
        result.order.push_back(current);
        path.pop_back();
        continue;
      }
      const bool is_need = edge < point.needs.size();
      const size_t next =
          catalog.case_index.at(is_need ? point.needs[edge] : point.uses[edge - point.needs.size()]);
      if (states[next] == State::open) {
        result.cycle.assign(std::find(path.begin(), path.end(), next), path.end());
        return result;
      }
      visit(next);
    }
  }
  return result;
}

}  // namespace conform
