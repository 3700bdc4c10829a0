#include <algorithm>
#include <fstream>

#include "cli/commands/commands.h"
#include "cli/commands/kernel_guide.h"
#include "cli/options/config.h"
#include "cli/options/installation.h"
#include "cli/options/run_options.h"
#include "cli/terminal/console.h"
#include "harness/base/errors.h"
#include "harness/base/lists.h"
#include "harness/base/names.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/catalog/patterns.h"
#include "harness/catalog/plan.h"
#include "harness/gate/verdict.h"
#include "harness/results/workloads.h"
#include "harness/supervisor/sample_cache.h"
#include "reports/text/terminal.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

constexpr size_t kWidestIdColumn = 64;

std::set<std::string> native_probes() {
  std::ifstream file(own_part(share_folder() / "probes.txt"));
  std::set<std::string> names;
  for (std::string name; file >> name;) {
    names.insert(name);
  }
  return names;
}

std::string padded(std::string text, size_t width) {
  text.resize(std::max(text.size(), width), ' ');
  return text;
}

std::string columns(const Catalog& catalog, const PlannedCase& planned, const Selection& selection,
                    size_t id_width) {
  const Case& definition = *planned.definition;
  const Requirement& requirement = catalog.requirements.at(definition.requirement);
  std::string line = padded(definition.id, id_width) + "  " + padded(name_of(requirement.level), 6) + "  " +
                     requirement.slug;
  if (planned.prerequisite) {
    line += " (prerequisite)";
  }
  if (!definition.opt_in.empty() && !selection.with.contains(definition.opt_in)) {
    line += " (needs --with " + definition.opt_in + ")";
  }
  return line;
}

std::vector<const Requirement*> requirements_about(const Catalog& catalog, const std::string& symbol) {
  std::vector<const Requirement*> found;
  for (const auto& [slug, requirement] : catalog.requirements) {
    const std::string& own = requirement.symbol;
    if (own == symbol || own.ends_with("::" + symbol) || own.starts_with(symbol + ".") ||
        symbol.ends_with("::" + own)) {
      found.push_back(&requirement);
    }
  }
  return found;
}

std::string explain_symbol(const Catalog& catalog, const std::string& name) {
  const KernelGuide guide;
  std::string text;
  for (const std::string& overload : guide.overloads_named(name)) {
    text += overload + "\n" + plain_fields(guide.fields(overload)) + "\n";
  }
  for (const Requirement* requirement : requirements_about(catalog, name)) {
    text += one_line(requirement->slug) + "\n" + plain_fields(requirement_fields(*requirement)) + "\n";
  }
  return text.substr(0, text.size() - (text.empty() ? 0 : 1));
}

std::string explanation_of(const Catalog& catalog, const std::string& name) {
  // Every name that leads to a requirement, with its slug. Slugs win over capabilities.
  std::map<std::string, std::string> slugs;
  for (const auto& [slug, requirement] : catalog.requirements) {
    slugs.emplace(slug, slug);
  }
  for (const Case& definition : catalog.cases) {
    slugs.emplace(definition.id, definition.requirement);
    slugs.emplace(family_of_case(definition.id), definition.requirement);
    if (!definition.provides.empty()) {
      slugs.emplace(definition.provides, definition.requirement);
    }
  }
  if (const auto found = slugs.find(name); found != slugs.end()) {
    return TerminalText{.colour = use_colour()}.explanation(catalog, catalog.requirements.at(found->second));
  }
  if (std::string text = explain_symbol(catalog, name); !text.empty()) {
    return text;
  }

  throw InputError("no requirement, case, capability, operator or symbol is named '" + name + "'" +
                   suggestion(name, keys_of(slugs)) + "\nopenreg-conform list prints the cases.");
}

SampleSets cached_samples(const Arguments& arguments, const std::vector<std::string>& wanted) {
  if (wanted.empty() || is_native(arguments)) {
    return {.lacks_python = !wanted.empty()};
  }
  return SampleCache(host_options(arguments)).read(wanted);
}

}  // namespace

Catalog catalog_for(const Arguments& arguments, SampleSets samples) {
  std::vector<fs::path> folders{share_folder() / "cases"};
  for (const std::string& folder : arguments.case_folders) {
    folders.push_back(absolute_path(folder));
  }
  Catalog catalog = load_catalog(folders, native_probes(),
                                 {.depth = arguments.selection.depth,
                                  .samples = std::move(samples),
                                  .no_fallback = arguments.no_fallback,
                                  .large = arguments.selection.with.contains("large"),
                                  .max_elements = arguments.max_elements,
                                  .workloads = share_folder() / "workloads"});
  apply_config(arguments, catalog);
  for (Case& point : catalog.cases) {
    if (point.area == "workload" &&
        is_required_workload(arguments.policy, point.parameters.value("workload", ""))) {
      point.depth = Depth::quick;
    }
  }
  return catalog;
}

std::string note_on_unread_file(const std::string& file) {
  return printable(file) +
         " was not read: a case file ends in .json or .jsonc, and a recording in .workload.";
}

int list_command(const Arguments& arguments) {
  std::vector<std::string> cold = sample_sets_reached(arguments.selection);
  SampleSets samples = cached_samples(arguments, cold);
  if (arguments.record && !is_native(arguments)) {
    SampleCache cache(host_options(arguments));
    // The list has stdout to itself.
    const StdoutToStderr chatter;
    samples = samples_for(arguments, cache);
    cold.clear();
  }
  const Catalog catalog = catalog_for(arguments, samples);
  std::erase_if(cold, [&](const std::string& sample_set) { return samples.by_name.contains(sample_set); });
  if (!cold.empty() && !samples.lacks_python) {
    print_error("note: PyTorch's operator samples (" + join(cold, ", ") +
                ") are not recorded yet, so their cases are not listed; the first run records them");
  }
  for (const std::string& file : catalog.unread_files) {
    print_error("note: " + note_on_unread_file(file));
  }
  const Plan plan = shard_of(catalog, arguments.selection, make_plan(catalog, arguments.selection));
  size_t id_width = 0;
  for (const PlannedCase& planned : plan) {
    id_width = std::max(id_width, std::min(planned.definition->id.size(), kWidestIdColumn));
  }
  const bool for_a_person = interactive();
  std::string text;
  for (const PlannedCase& planned : plan) {
    text += for_a_person ? columns(catalog, planned, arguments.selection, id_width) : planned.definition->id;
    text += '\n';
  }
  if (for_a_person) {
    text += counted(plan.size(), "case") + "\n";
  }
  print(printable(text));
  return kExitPassed;
}

int explain_command(const Arguments& arguments) {
  const Catalog catalog = catalog_for(arguments, cached_samples(arguments, sample_sets()));
  print(explanation_of(catalog, arguments.subjects.front()));
  return kExitPassed;
}

}  // namespace conform
