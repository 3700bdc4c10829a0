#include "harness/catalog/catalog.h"

#include <algorithm>
#include <numeric>

#include "harness/base/errors.h"
#include "harness/base/lists.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/catalog/areas.h"
#include "harness/catalog/case_file.h"
#include "harness/catalog/matrix.h"
#include "harness/catalog/needs.h"
#include "harness/catalog/operators/cases.h"
#include "harness/catalog/operators/repeats.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxCases = 1'000'000;
constexpr size_t kMaxCopiedMegabytes = 512;
// About as many as there are operator cases.
constexpr size_t kCopiesForOperators = 10'000;

/// About how much memory a copy takes.
size_t bytes_in(const nlohmann::json& value) {
  constexpr size_t each_value = 32;
  size_t bytes = each_value + (value.is_string() ? value.get_ref<const std::string&>().size() : 0);
  if (value.is_structured()) {
    for (const auto& item : value.items()) {
      bytes += bytes_in(item.value()) + (value.is_object() ? (2 * each_value) + item.key().size() : 0);
    }
  }
  return bytes;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

bool looks_like_case_file(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  if (name.find(".json") != std::string::npos || name.find(kRecordingExtension) != std::string::npos ||
      name.ends_with(".yaml") || name.ends_with(".yml")) {
    return true;
  }
  const std::string start = read_start(path, 1024);
  const size_t first = start.find_first_not_of(" \t\r\n");
  return first != std::string::npos && start[first] == '{' && start.find("\"format\"") != std::string::npos;
}

std::vector<fs::path> case_files(const fs::path& folder, std::vector<std::string>& unread) {
  if (!fs::is_directory(folder)) {
    throw InputError(printable(folder.string()) +
                     (fs::exists(folder) ? ": not a folder" : ": no such folder") + " of cases");
  }
  std::vector<fs::path> files;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    // Hidden entries are those of editors and tools, such as .mypy_cache.
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory()) {
      continue;
    } else if (const std::string extension = extension_of(entry->path());
               extension == ".json" || extension == ".jsonc" || extension == kRecordingExtension) {
      files.push_back(entry->path());
    } else if (looks_like_case_file(entry->path())) {
      unread.push_back(entry->path());
    }
  }
  if (files.empty()) {
    throw InputError(printable(folder.string()) + ": holds no *.json file of cases, and no recording");
  }
  std::sort(files.begin(), files.end());
  return files;
}

class CatalogBuilder {
 public:
  explicit CatalogBuilder(const std::set<std::string>& native_probes) : probes_(native_probes) {}

  void read(const fs::path& path, bool built_in) {
    // Folders may overlap.
    if (!paths_.insert(fs::canonical(path)).second) {
      return;
    }
    if (extension_of(path) == kRecordingExtension) {
      add_workload(path, built_in);
      return;
    }
    const JsonValue root = files_.emplace_back(path).root();
    shape_.check(root);
    for (const JsonValue& source : root.items_at("requirements")) {
      add_requirement(source);
    }
    const fs::path folder = fs::canonical(path.parent_path());
    for (const JsonValue& source : root.items_at("cases")) {
      add_copies(source, combinations_in(source) * (source.find("for_operators") ? kCopiesForOperators : 1),
                 {"parameters", "needs", "uses", "id", "python", "pytorch_fails", "requirement"});
      case_count_ += declarations_.emplace_back(read_declaration(source, folder, probes_)).cases.size();
      if (case_count_ > kMaxCases) {
        source.fail("the catalog has more than the limit of " + counted(kMaxCases, "case"));
      }
    }
    for (const JsonValue& source : root.items_at("operators")) {
      OperatorEntry& entry = operators_.entries.emplace_back(read_operator_entry(source));
      if (const std::optional<JsonValue> twin = source.find("twin"); twin && entry.twin.empty()) {
        const ProbeName function = probes_.python(*twin, folder);
        entry.twin = function.name;
        entry.twin_file = function.python_file;
      }
      add_copies(source, entry.dtypes.size(), {"calls"});
      operators_.built_in += built_in ? 1 : 0;
    }
    for (const JsonValue& source : root.items_at("policies")) {
      add_copies(source, kCopiesForOperators,
                 {"without", "host", "host_results", "unspecified", "statistics", "excuses",
                  "unspecified_if_empty", "on_request", "arguments", "cuda_fails", "range"});
      catalog_.policies.push_back(source.raw());
      if (const OperatorPolicy& policy = operators_.policies.emplace_back(source);
          policy.excludes("float32")) {
        catalog_.exclusions.push_back(std::make_shared<OperatorPolicy>(policy));
      }
    }
  }

  Catalog finish(const OperatorSettings& settings) && {
    std::stable_sort(declarations_.begin(), declarations_.end(), [](const auto& left, const auto& right) {
      return area_before(left.cases.front().area, right.cases.front().area);
    });
    for (const Declaration& declaration : declarations_) {
      link_requirement(declaration);
      for (const Case& point : declaration.cases) {
        index_case(point, declaration.source);
      }
    }
    for (const JsonValue& slug : explaining_slugs_) {
      requirement_named(slug);
    }
    for (auto& [slug, requirement] : catalog_.requirements) {
      // Whether these have cases depends on what is recorded.
      if (slug == kCommonOperatorsMatch || slug == kOtherOperatorsMatch || slug == kOperatorsRefuse ||
          slug == kVendorOperatorsAgree) {
        requirement.area = "ops";
      } else if (slug == kWorkloadCallsMatch || slug == kWorkloadGradientsMatch) {
        requirement.area = "workload";
      } else if (requirement.area.empty()) {
        slug_sources_.at(slug).fail("no case checks the requirement " + in_quotes(slug));
      }
    }
    resolve_needs(declarations_, catalog_.providers);
    catalog_.cases.reserve(case_count_);
    for (Declaration& declaration : declarations_) {
      std::move(declaration.cases.begin(), declaration.cases.end(), std::back_inserter(catalog_.cases));
      declaration.cases = std::vector<Case>();
    }
    refuse_cycles();
    add_operator_cases(settings);
    return std::move(catalog_);
  }

 private:
  /// Each case has a copy of what its declaration states. It is counted before the copies are made.
  void add_copies(const JsonValue& source, size_t copies, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      const std::optional<JsonValue> value = source.find(key);
      copied_bytes_ += value ? copies * bytes_in(value->raw()) : 0;
      if (copied_bytes_ > kMaxCopiedMegabytes << 20U) {
        source.at(key).fail(
            "it is copied into " + counted(copies, "case") + ", which takes the catalog past the limit of " +
            std::to_string(kMaxCopiedMegabytes) + " MB; let the probe read large data from a file");
      }
    }
  }

  void add_workload(const fs::path& path, bool built_in) {
    Recording recording = read_recording(path);
    for (const auto& [other, is_bundled] : operators_.workloads) {
      if (other.name == recording.name) {
        throw InputError(printable(path.string()) + ": " + printable(other.file.string()) +
                         " has the same name; rename one");
      }
    }
    operators_.workloads.emplace_back(std::move(recording), built_in);
  }

  void add_requirement(const JsonValue& source) {
    const Requirement requirement = read_requirement(source);
    const auto [first, is_new] = slug_sources_.try_emplace(requirement.slug, source.at("slug"));
    if (!is_new) {
      source.at("slug").fail("duplicate requirement " + in_quotes(requirement.slug) + ", also at " +
                             first->second.place());
    }
    catalog_.requirements.emplace(requirement.slug, requirement);
    std::ranges::copy(source.items_at("explained_by"), std::back_inserter(explaining_slugs_));
  }

  Requirement& requirement_named(const JsonValue& name) {
    const auto found = catalog_.requirements.find(name.text());
    if (found == catalog_.requirements.end()) {
      name.fail_unknown("requirement", name.text(), keys_of(slug_sources_));
    }
    return found->second;
  }

  void link_requirement(const Declaration& declaration) {
    const Case& first = declaration.cases.front();
    Requirement& requirement = requirement_named(declaration.source.at("requirement"));
    if (requirement.area.empty()) {
      requirement.area = first.area;
      requirement.detects = true;
    }
    requirement.detects = requirement.detects && !first.provides.empty();
  }

  void index_case(const Case& point, const JsonValue& source) {
    const auto [first, is_new] = catalog_.case_index.try_emplace(point.id, case_sources_.size());
    if (!is_new) {
      source.at("id").fail("duplicate id " + in_quotes(point.id) + ", also at " +
                           case_sources_[first->second].at("id").place());
    }
    case_sources_.push_back(source);
    if (!point.provides.empty() && !catalog_.providers.try_emplace(point.provides, point.id).second) {
      source.at("provides")
          .fail("the capability " + in_quotes(point.provides) + " is already provided by " +
                catalog_.providers.at(point.provides));
    }
  }

  void refuse_cycles() const {
    std::vector<size_t> all(catalog_.cases.size());
    std::iota(all.begin(), all.end(), size_t{0});
    const std::vector<size_t> cycle = order_by_needs(catalog_, all).cycle;
    if (cycle.empty()) {
      return;
    }
    std::string chain;
    for (const size_t index : cycle) {
      chain += catalog_.cases[index].id + " -> ";
    }
    case_sources_[cycle.front()].fail("a cycle of needs: " + head(chain, 2000) +
                                      catalog_.cases[cycle.front()].id);
  }

  // No declared case can need one of these, so they join when all else is resolved.
  void add_operator_cases(const OperatorSettings& settings) {
    std::vector<Case> added = make_operator_cases(operators_, settings, catalog_);
    std::vector<Case>& cases = catalog_.cases;
    for (const Case& point : added) {
      if (point.area == "workload") {
        ++catalog_.workloads[point.parameters.at("workload")];
      }
    }
    std::vector<Case> repeats;
    for (const Case& declared : cases) {
      if (!declared.for_operators.empty()) {
        std::ranges::move(repeats_of(declared, added), std::back_inserter(repeats));
      }
    }
    std::ranges::move(repeats, std::back_inserter(added));
    for (const Case& point : added) {
      if (const auto taken = catalog_.case_index.find(point.id); taken != catalog_.case_index.end()) {
        case_sources_[taken->second].at("id").fail("duplicate id " + in_quotes(point.id) +
                                                   ", also an operator case");
      }
    }
    const auto later =
        std::ranges::find_if(cases, [](const Case& point) { return area_before("ops", point.area); });
    const auto first = static_cast<size_t>(later - cases.begin());
    cases.insert(later, std::make_move_iterator(added.begin()), std::make_move_iterator(added.end()));
    for (size_t index = first; index < cases.size(); ++index) {
      catalog_.case_index[cases[index].id] = index;
    }
    std::ranges::copy_if(
        sample_sets(), std::back_inserter(catalog_.unloaded_sample_sets),
        [&](const std::string& sample_set) { return !settings.samples.by_name.contains(sample_set); });
  }

  Shape shape_ = case_file_shape();
  KnownProbes probes_;
  std::set<fs::path> paths_;
  std::vector<JsonFile> files_;
  std::vector<Declaration> declarations_;
  OperatorSources operators_;
  std::map<std::string, JsonValue> slug_sources_;
  std::vector<JsonValue> explaining_slugs_;
  std::vector<JsonValue> case_sources_;
  size_t case_count_ = 0;
  size_t copied_bytes_ = 0;
  Catalog catalog_;
};

}  // namespace

const Case* Catalog::find(std::string_view id) const {
  const auto found = case_index.find(id);
  return found == case_index.end() ? nullptr : &cases[found->second];
}

Catalog load_catalog(const std::vector<fs::path>& folders, const std::set<std::string>& native_probes,
                     const OperatorSettings& settings) {
  CatalogBuilder builder(native_probes);
  std::vector<std::string> unread;
  try {
    for (const fs::path& file :
         fs::exists(settings.workloads) ? case_files(settings.workloads, unread) : std::vector<fs::path>()) {
      builder.read(file, /*built_in=*/true);
    }
    for (const fs::path& folder : folders) {
      for (const fs::path& file : case_files(folder, unread)) {
        builder.read(file, /*built_in=*/&folder == &folders.front());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError("cannot read the cases: " + printable(error.what()));
  }
  Catalog catalog = std::move(builder).finish(settings);
  std::ranges::sort(unread);
  catalog.unread_files = std::move(unread);
  return catalog;
}

}  // namespace conform
