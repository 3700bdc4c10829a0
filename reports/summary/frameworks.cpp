#include <algorithm>

#include "harness/base/text.h"
#include "reports/summary/tables.h"

namespace conform {
namespace {

/// As of transformers 5.27, safetensors 0.8, vLLM 0.36 and the DeepSpeed of August 2026.
std::string own_limit_of(const std::string& framework) {
  static const std::map<std::string, std::string> limits{
      {"DeepSpeed", "It knows its devices by name. A new one needs an accelerator class in DeepSpeed."},
      {"safetensors", "It loads only onto devices that it knows by name. Load on the CPU, and then move."},
      {"transformers",
       "Trainer takes a new device from ACCELERATE_TORCH_DEVICE. Only CUDA and XPU get graphs."},
      {"vLLM", "A new device needs a plugin in the entry-point group vllm.platform_plugins."}};
  const auto limit = limits.find(framework);
  return limit == limits.end() ? "" : limit->second;
}

struct FrameworkNeeds {
  size_t judged = 0;
  size_t met = 0;
  std::vector<std::string> missing;
  std::vector<std::string> wrong;
};

void note_need(const RequirementTally& entry, FrameworkNeeds& needs) {
  ++needs.judged;
  if (entry.standing == Standing::met) {
    ++needs.met;
  } else if (entry.standing == Standing::unsupported) {
    needs.missing.push_back(entry.requirement->slug);
  } else if (entry.standing >= Standing::blocked) {
    needs.wrong.push_back(entry.requirement->slug);
  }
}

}  // namespace

Table framework_table(const Tally& tally) {
  std::map<std::string, FrameworkNeeds> by_framework;
  for (const AreaTally& area : tally.areas) {
    for (const RequirementTally& entry : area.requirements) {
      if (entry.standing == Standing::not_selected || entry.standing == Standing::excused) {
        continue;
      }
      for (const std::string& framework : entry.requirement->needed_by) {
        note_need(entry, by_framework[framework]);
      }
    }
  }
  Table table{.title = "Frameworks",
              .header = {"framework", "needs met", "missing", "wrong or blocked", "its own limit"}};
  for (const auto& [framework, needs] : by_framework) {
    table.rows.push_back({framework, std::to_string(needs.met) + " of " + std::to_string(needs.judged),
                          join(needs.missing, ", "), join(needs.wrong, ", "), own_limit_of(framework)});
  }
  return table;
}

}  // namespace conform
