#include "harness/results/repro_names.h"

#include <algorithm>
#include <cctype>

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

std::string folded(std::string name) {
  std::ranges::transform(name, name.begin(),
                         [](char letter) { return static_cast<char>(std::tolower(letter)); });
  return name;
}

}  // namespace

void ReproNames::assign(Result& result) {
  result.op.repro.clear();
  if (result.op.script.empty()) {
    return;
  }
  const std::string stem = stem_of(result.id);
  std::string name = stem;
  for (int number = 2; !taken_.insert(folded(name)).second; ++number) {
    name = stem + "-" + std::to_string(number);
  }
  result.op.repro = std::string(kReproFolder) + "/" + name + ".py";
}

void ReproNames::assign_all(std::vector<Result>& results) {
  ReproNames names;
  for (Result& result : results) {
    names.assign(result);
  }
}

}  // namespace conform
