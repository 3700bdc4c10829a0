#include "harness/supervisor/shadow_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/cases.h"
#include "harness/catalog/operators/sample_sets.h"
#include "harness/protocol/answers.h"
#include "harness/results/failure_groups.h"
#include "harness/results/findings.h"
#include "harness/results/repro_names.h"
#include "harness/results/workloads.h"
#include "harness/supervisor/diagnosis/load_diagnosis.h"
#include "harness/supervisor/diagnosis/stack.h"
#include "harness/supervisor/process/event_loop.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using protocol::ShadowPage;

constexpr size_t kLargestSummary = size_t{16} << 20U;

std::string text_of(const ShadowPage::Text& field) {
  return one_line({field.data(), strnlen(field.data(), field.size())}, field.size());
}

CallSite site_in(const ShadowPage& page) {
  return {text_of(page.op), text_of(page.module), text_of(page.source), page.step, page.backward != 0};
}

Case shadow_case(const std::string& name, const std::string& program_name, int64_t uses) {
  const std::string id = operator_case_id(name, "float32");
  return {
      .id = std::string(kShadowArea) + std::string(family_of_case(id).substr(id.find('.'))),
      .area = std::string(kShadowArea),
      .requirement = kWorkloadCallsMatch,
      .probe = {.name = kOperatorProbe},
      .parameters = {{"operator", name}, {"workload", program_name}, {"uses", std::max<int64_t>(uses, 0)}}};
}

/// The logged result with its counts, and the outcome that they make.
Result with_counts(Result result, const ShadowPage::Counts& counts) {
  result.op.workload.resize(1);
  WorkloadFacts& facts = result.op.workload.front();
  facts.checked = result.checks = result.op.calls = counts.checked;
  facts.computing = counts.computing;
  facts.fell_back = counts.fell_back;
  result.op.route = counts.checked == 0    ? Route::none
                    : counts.fell_back > 0 ? Route::fallback
                                           : result.op.route;
  if (counts.checked > 0) {
    result.op.checked[kSampleKind] = counts.checked;
  }
  if (counts.refused > 0) {
    result.op.refused[kSampleKind] = counts.refused;
  }
  std::vector<std::string> missing;
  for (auto& [name, uses] : facts.missing) {
    uses = counts.refused;
    missing.push_back(name);
  }
  for (size_t index = 0; index < std::min(result.findings.size(), counts.wrong.size()); ++index) {
    result.findings[index].calls = counts.wrong.at(index);
  }
  if (!result.findings.empty()) {
    return result;
  }
  if (counts.refused > 0) {
    result.outcome = Outcome::unsupported;
    result.message = "the backend lacks " + join(missing, ", ");
  } else if (counts.checked == 0) {
    result.outcome = Outcome::skipped;
    result.skip = SkipKind::not_applicable;
  } else {
    result.outcome = Outcome::pass;
    if (counts.checked < counts.uses && !result.waived) {
      result.message = counted(counts.uses - counts.checked, "use") + " not checked: " + result.message;
    }
  }
  return result;
}

}  // namespace

ShadowFolder::ShadowFolder(const protocol::ShadowSettings& settings)
    : page_(Descriptor::open(path() / protocol::kShadowPage, O_RDWR | O_CREAT)) {
  Descriptor::open(path() / protocol::kShadowLog, O_RDWR | O_CREAT);
  const Descriptor file = Descriptor::open(path() / protocol::kShadowSettings, O_WRONLY | O_CREAT);
  if (!write_all(page_.get(), std::string(sizeof(ShadowPage), '\0')) ||
      !write_all(file.get(), dump_json(nlohmann::json(settings)))) {
    throw_system_error("cannot write in " + path().string());
  }
}

std::unique_ptr<ShadowPage> ShadowFolder::read_page(size_t operators) const {
  auto page = std::make_unique<ShadowPage>();
  const size_t length = offsetof(ShadowPage, operators) + (operators * sizeof(ShadowPage::Counts));
  if (pread(page_.get(), page.get(), length, 0) < 0) {
    throw_system_error("cannot read in " + path().string());
  }
  return page;
}

void ShadowFolder::read_log(const std::function<void(const std::string&)>& on_wrong) {
  std::ifstream log(path() / protocol::kShadowLog, std::ios::binary);
  log.seekg(static_cast<std::streamoff>(log_read_));
  for (std::string line; std::getline(log, line) && !log.eof(); log_read_ += line.size() + 1) {
    take(parse_answer(line), on_wrong);
  }
}

void ShadowFolder::take(const nlohmann::json& message,
                        const std::function<void(const std::string&)>& on_wrong) {
  if (auto entry = read_answer<protocol::ShadowedOperator>(message);
      entry && entry->number < ShadowPage::kMostOperators && is_operator_name(entry->result.op.name) &&
      !entry->result.op.workload.empty()) {
    Result& known = operators_[entry->number];
    if (known.findings.empty() && !entry->result.findings.empty()) {
      on_wrong(one_line(describe_site(site_of(entry->result))));
    }
    known = std::move(entry->result);
  } else if (const auto begins = read_answer<protocol::ShadowBegins>(message)) {
    runs_on_ = begins->runs_on;
    operators_.clear();
  } else if (const auto note = read_answer<protocol::ShadowNote>(message)) {
    if (note->ends_checks) {
      given_up_ = one_line(note->text, 1000);
    } else if (std::ranges::count(notes_, one_line(note->text, 1000)) == 0) {
      notes_.push_back(one_line(note->text, 1000));
    }
  } else {
    hello_ = hello_ ? hello_ : read_answer<protocol::Hello>(message);
    loaded_ = loaded_ ? loaded_ : read_answer<protocol::Loaded>(message);
    failed_ = failed_ ? failed_ : read_answer<protocol::Failed>(message);
  }
}

std::string ShadowFolder::progress() const {
  const std::unique_ptr<ShadowPage> page = read_page(0);
  const auto wrong =
      std::ranges::count_if(operators_, [](const auto& entry) { return !entry.second.findings.empty(); });
  return counted(page->calls, "call") + " so far, step " + std::to_string(page->step) +
         (wrong == 0 ? "" : ", " + counted(wrong, "overload") + " wrong");
}

std::optional<pid_t> ShadowFolder::hung_process(double seconds) const {
  const protocol::StepPage step = pipes_.step_page();
  if (step.label[0] == '\0' || seconds_since(Clock::time_point(Clock::duration(step.began))) < seconds) {
    return std::nullopt;
  }
  const int64_t claimed = read_page(0)->pid;
  return static_cast<pid_t>(claimed > 0 ? claimed : hello_.value_or(protocol::Hello()).pid);
}

bool ShadowFolder::conclude_loading(const ProgramEnd& end, Run& run) const {
  if (hello_) {
    run.host = hello_->host;
  }
  if (loaded_) {
    const std::vector<std::string> sources = run.backend.sources;
    run.backend = loaded_->backend;
    run.backend.sources = sources;
    return true;
  }
  if (failed_ && failed_->bad_input) {
    throw InputError(failed_->cause + "\n" + failed_->next_step);
  }
  if (failed_) {
    run.load_failure = {failed_->cause, failed_->next_step, {.stack = failed_->stack}};
    explain_loader_error(*run.load_failure, failed_->library, run.host);
  } else if (hello_ && end.interrupted_by == 0) {
    run.load_failure = {"the program " + end.failure + " while " + one_line(pipes_.step()),
                        "openreg-conform doctor, with the same backend, shows more.",
                        {.signal = end.signal, .stack = readable_stack(pipes_.stack())}};
  }
  run.ending = run.load_failure ? Ending::load_failed : run.ending;
  return !run.load_failure;
}

void ShadowFolder::blame_call_in_flight(const ProgramEnd& end, const ShadowPage& page,
                                        std::vector<Result>& results) const {
  const CallSite site = site_in(page);
  Result& result = *std::ranges::find(results, site.op, [](const Result& each) { return each.op.name; });
  const std::string message =
      "the program " + (end.failure.empty() ? "ended" : end.failure) + " in " + describe_site(site);
  result.outcome = end.has_hung ? Outcome::timeout : Outcome::crash;
  result.skip = SkipKind::none;
  if (result.findings.empty()) {
    result.message = message;
    result.evidence = {.step = text_of(page.call)};
    WorkloadFacts& facts = result.op.workload.front();
    facts.position = page.calls;
    facts.module = site.module;
    facts.source = site.source;
    facts.backward = site.backward;
    facts.step = site.step;
  }
  result.evidence.signal = end.signal;
  result.evidence.stack = readable_stack(pipes_.stack());
  result.findings.push_back({.key = name_of(result.outcome), .message = message, .calls = 1});
}

void ShadowFolder::conclude(const ProgramEnd& end, const std::string& program_name, Catalog& catalog,
                            Run& run) {
  read_log([](const std::string& /*site*/) {});
  const nlohmann::json summary = parse_answer(read_start(path() / protocol::kShadowSummary, kLargestSummary));
  run.shadow = summary.is_object() ? summary.get<ShadowSummary>() : ShadowSummary();
  const std::unique_ptr<ShadowPage> page = read_page(ShadowPage::kMostOperators);
  run.shadow->runs_on = runs_on_;
  run.shadow->steps = std::max(run.shadow->steps, page->step);
  run.notes.insert(run.notes.end(), notes_.begin(), notes_.end());
  catalog.cases.clear();
  catalog.case_index.clear();
  catalog.is_of_shadow = true;
  if (!conclude_loading(end, run)) {
    return;
  }

  const CallSite latest = site_in(*page);
  const protocol::Side side =
      page->has_stopped != 0 || !is_operator_name(latest.op) ? protocol::Side::none : pipes_.step_page().side;
  const bool is_lost = side == protocol::Side::device && end.interrupted_by == 0;
  const auto add = [&](const Result& logged, const ShadowPage::Counts& counts) {
    const Case& point = catalog.cases.emplace_back(shadow_case(logged.op.name, program_name, counts.uses));
    catalog.case_index.emplace(point.id, catalog.cases.size() - 1);
    Result claimed = with_counts(logged, counts);
    claimed.id = point.id;
    Result& result = run.results.emplace_back(result_in({claimed}, {&point}).value());
    result.seconds = std::max(static_cast<double>(counts.nanoseconds) / 1e9, 0.0);
  };
  bool has_latest = false;
  for (const auto& [number, logged] : operators_) {
    const ShadowPage::Counts& counts = page->operators.at(number);
    if (counts.uses > 0 || (is_lost && logged.op.name == latest.op)) {
      add(logged, counts);
      has_latest = has_latest || logged.op.name == latest.op;
    }
  }
  if (is_lost) {
    if (!has_latest) {
      add({.op = {.name = latest.op}}, {.uses = 1});
    }
    blame_call_in_flight(end, *page, run.results);
  }
  // The first wrong call leads every report.
  std::ranges::stable_sort(run.results, {}, [](const Result& result) {
    return is_fault(result.outcome) ? result.op.workload.front().position : INT64_MAX;
  });
  FailureGroups::assign(run.results);
  ReproNames::assign_all(run.results);

  if (end.interrupted_by != 0) {
    run.ending = Ending::interrupted;
    run.signal = end.interrupted_by;
    run.ending_message = "the program was stopped by " + signal_name(end.interrupted_by);
  } else if (!end.failure.empty() || !given_up_.empty() || is_lost || !hello_) {
    run.ending = Ending::program_failed;
    run.ending_message = !given_up_.empty()     ? given_up_
                         : !end.failure.empty() ? "it " + end.failure
                         : is_lost ? "it ended"
                                   : "the command started no Python that imported torch and read PYTHONPATH";
    if (given_up_.empty() && is_operator_name(latest.op)) {
      run.ending_message += (side == protocol::Side::none ? "; its last call was "
                             : is_lost                    ? " in "
                                                          : " in the CPU's copy of ") +
                            describe_site(latest);
    }
  }
}

void ShadowFolder::copy_script_data(const Run& run, const fs::path& out) const {
  for (const auto& [number, logged] : operators_) {
    const auto result =
        std::ranges::find(run.results, logged.op.name, [](const Result& each) { return each.op.name; });
    for (size_t index = 0; result != run.results.end() && index < result->findings.size(); ++index) {
      if (const std::string& repro = result->findings[index].repro; !repro.empty()) {
        fs::create_directories(out / kReproFolder);
        fs::copy_file(path() / protocol::script_data_file(number, index),
                      (out / repro).replace_extension(kScriptData), fs::copy_options::overwrite_existing);
      }
    }
  }
}

}  // namespace conform
