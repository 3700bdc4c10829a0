#include "reports/summary/shadow_tables.h"

#include <array>
#include <charconv>

#include "harness/base/text.h"
#include "harness/results/findings.h"
#include "harness/results/workloads.h"

namespace conform {
namespace {

std::string bytes_text(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size >= 1e9   ? decimal(size / 1e9, 1) + " GB"
         : size >= 1e6 ? decimal(size / 1e6, 1) + " MB"
                       : decimal(size / 1e3, 1) + " kB";
}

WorkloadSummary summary_of(const Run& run) {
  const std::vector<WorkloadSummary> all = summarize_workloads(run);
  return all.empty() ? WorkloadSummary() : all.front();
}

std::string describe_read_back(const ReadBack& read) {
  if (read.differing == 0) {
    return "equal to the CPU's in " + counted(read.reads, "read");
  }
  const std::string which = std::to_string(read.differing) + " of " + counted(read.reads, "read") +
                            ", first in step " + std::to_string(read.first_step);
  return read.kind == "floats" ? "drift up to " + drift_text(read.drift) + " in " + which
                               : "not the CPU's in " + which;
}

}  // namespace

std::string drift_text(double drift) {
  std::array<char, 32> text{};
  const std::chars_format format = drift < 0.01 ? std::chars_format::scientific : std::chars_format::general;
  return drift <= 0 ? "0"
                    : std::string(text.data(), std::to_chars(text.data(), text.data() + text.size(), drift,
                                                             format, drift < 0.01 ? 1 : 4)
                                                   .ptr);
}

Table program_table(const Run& run) {
  const ShadowSummary& shadow = run.shadow.value();
  const WorkloadSummary summary = summary_of(run);
  Table table{.title = "The program", .header = {"what", "found"}};
  if (shadow.runs_on == RunsOn::unknown) {
    return table;
  }
  const bool on_device = shadow.runs_on == RunsOn::device;
  table.rows = {{"runs on", on_device ? "the device; each call was also made on the CPU"
                                      : "the CPU; each call was also made on the device"},
                {"checked", std::to_string(summary.checked) + " of " + counted(summary.uses, "call") +
                                ", in " + counted(shadow.steps, "step")}};
  if (shadow.cpu_calls > 0) {
    table.rows.push_back({"on the CPU", counted(shadow.cpu_calls, "call") + ", not checked"});
  }
  if (summary.first_wrong != nullptr) {
    table.rows.push_back({"first wrong call", describe_site(site_of(*summary.first_wrong))});
  }
  table.rows.push_back({"falls back", percent(summary.fell_back, summary.computing) + " of the " +
                                          counted(summary.computing, "checked call") +
                                          " that compute something"});
  table.rows.push_back({"peak memory", bytes_text(shadow.peak_bytes) + " in tensors"});
  if (!run.precision.empty()) {
    table.rows.push_back({"declared precision", run.precision});
  }
  return table;
}

Table wrong_call_table(const Run& run) {
  Table table{.title = "Wrong calls", .header = {"case", "calls", "the first"}};
  for (const Result& result : run.results) {
    if (is_fault(result.outcome)) {
      const int64_t wrong = wrong_calls(result);
      const bool is_call = !result.op.workload.empty();
      const int64_t uses = is_call ? std::max(result.op.workload.front().uses, wrong) : 0;
      table.rows.push_back({result.id, is_call ? std::to_string(wrong) + " of " + std::to_string(uses) : "",
                            (is_call ? describe_site(site_of(result)) : result.message) +
                                (result.expected ? " (expected)" : "")});
    }
  }
  return table;
}

Table missing_table(const Run& run) {
  Table table{
      .title = "Missing on the backend", .header = {"operator", "calls that need it"}, .numeric = true};
  for (const auto& [name, uses] : summary_of(run).missing) {
    table.rows.push_back({name, std::to_string(uses)});
  }
  return table;
}

Table unchecked_table(const Run& run) {
  Table table{.title = "Not checked", .header = {"case", "reason"}};
  for (const Result& result : run.results) {
    if (result.outcome == Outcome::skipped ||
        (result.outcome == Outcome::pass && !result.waived && !result.message.empty())) {
      table.rows.push_back({result.id, result.message});
    }
  }
  return table;
}

Table drift_table(const Run& run) {
  Table table{.title = "Against a run on the CPU", .header = {"what", "found"}};
  const std::optional<DriftSummary>& drift = run.shadow.value().drift;
  if (!drift) {
    return table;
  }
  for (const auto& [name, pass] : {std::pair{"largest drift", &DriftPoint::forward},
                                   {"largest drift, backward", &DriftPoint::backward}}) {
    const auto most = std::ranges::max_element(drift->by_module, {}, pass);
    if (const std::optional<float> value = most == drift->by_module.end() ? std::nullopt : (*most).*pass) {
      table.rows.push_back(
          {name, drift_text(*value) + (*value == 0 || most->module.empty() ? "" : " in " + most->module)});
    }
  }
  table.rows.push_back({"first NaN", !drift->first_nan ? "none"
                                                       : describe_site(*drift->first_nan) +
                                                             (drift->first_nan == drift->first_nan_of_device
                                                                  ? "; the CPU has none"
                                                                  : "; the CPU has it too")});
  if (drift->first_nan_of_device && drift->first_nan_of_device != drift->first_nan) {
    table.rows.push_back({"first NaN of the device alone", describe_site(*drift->first_nan_of_device)});
  }
  if (drift->first_other_integers) {
    table.rows.push_back({"first other integers", describe_site(*drift->first_other_integers)});
  }
  if (drift->restarts > 0) {
    table.rows.push_back(
        {"not followed", counted(drift->restarts, "call") + ", whose results were taken from the device"});
  }
  for (const ReadBack& read : drift->read_backs) {
    table.rows.push_back(
        {read.kind + " read" + (read.source.empty() ? "" : " at " + read.source), describe_read_back(read)});
  }
  return table;
}

Table fallback_table(const Run& run) {
  Table table{
      .title = "What to write next", .header = {"falls back", "calls", "seconds", "moved"}, .numeric = true};
  for (const FallbackCost& cost : run.shadow.value().fallbacks) {
    table.rows.push_back(
        {cost.op, std::to_string(cost.calls), decimal(cost.seconds, 3), bytes_text(cost.bytes)});
  }
  return table;
}

std::vector<Table> shadow_tables(const Run& run, size_t most_rows) {
  // The list of what is missing is of use only when it is whole.
  return {program_table(run),
          wrong_call_table(run).limited_to(most_rows),
          missing_table(run),
          drift_table(run).limited_to(2 * most_rows),
          fallback_table(run).limited_to(most_rows),
          unchecked_table(run).limited_to(most_rows),
          baseline_table(run).limited_to(2 * most_rows)};
}

}  // namespace conform
