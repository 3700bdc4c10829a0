#include "harness/results/repro_names.h"

#include <algorithm>

#include "harness/base/text.h"
#include "harness/catalog/matrix.h"

namespace conform {
namespace {

constexpr size_t kLongestStem = 150;

/// "aten.add.Tensor-float32", from "ops.aten.add.Tensor/dtype=float32".
std::string stem_of(std::string id) {
  id.erase(0, id.starts_with("ops.") ? 4 : 0);
  if (const size_t slash = id.find('/'), equals = id.find('=', slash); equals != std::string::npos) {
    id.replace(slash, equals + 1 - slash, "-");
  }
  id.resize(std::min(id.size(), kLongestStem));
  std::ranges::replace_if(id, [](const char& byte) { return !is_word({&byte, 1}, ".-"); }, '_');
  return is_word(id.substr(0, 1)) ? id : "_" + id;
}

}  // namespace

std::string ReproNames::take(const std::string& id) {
  const std::string stem = stem_of(id);
  std::string name = stem;
  for (int number = 2; !taken_.insert(lower_case(name)).second; ++number) {
    name = stem + "-" + std::to_string(number);
  }
  return std::string(kReproFolder) + "/" + name + ".py";
}

void ReproNames::assign(Result& result) {
  result.op.repro = result.op.script.empty() ? "" : take(result.id);
  for (CaseFinding& finding : result.findings) {
    finding.repro = &finding == result.findings.data() ? result.op.repro
                    : finding.script.empty()           ? ""
                                                       : take(result.id);
  }
}

void ReproNames::assign_all(std::vector<Result>& results) {
  ReproNames names;
  for (Result& result : results) {
    names.assign(result);
  }
}

}  // namespace conform
