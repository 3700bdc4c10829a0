// Random programs, and their findings.

#include "cases/programs/generator.h"
#include "cases/programs/shrink.h"
#include "harness/base/text.h"
#include "harness/device/operator_watch.h"
#include "harness/protocol/step_page.h"
#include "harness/results/findings.h"

namespace conform {
namespace programs {
namespace {

constexpr int kShortest = 4;
constexpr const char* kRunning = "running a random program";

struct Setting {
  Choices choices;
  Places places;
  int streams = 1;
};

template <typename Item>
void list_often(std::vector<Item>& items, Item item, int times) {
  items.insert(items.end(), times, item);
}

void add_transfers(const Probe& probe, Setting& setting) {
  Choices& choices = setting.choices;
  choices.waits = {Action::synchronize_stream};
  list_often(choices.actions, Action::delay, 2);
  if (probe.has("events")) {
    choices.waits.insert(Action::synchronize_event);
  }
  if (probe.has("device_synchronize")) {
    choices.waits.insert(Action::synchronize_device);
  }
  if (probe.has("pinned_memory")) {
    setting.places.pins = choices.non_blocking = true;
    list_often(choices.places, Place::pinned, 2);
  }
}

void add_streams(const Probe& probe, Setting& setting) {
  Choices& choices = setting.choices;
  setting.streams = kStreams;
  list_often(choices.places, Place::device, 4);
  list_often(choices.actions, Action::use_stream, 8);
  list_often(choices.actions, Action::free, 3);
  choices.actions.insert(choices.actions.end(), {Action::record_event, Action::wait_event});
  choices.waits.insert({Action::wait_stream, Action::wait_event});
  if (probe.has("record_stream")) {
    choices.waits.insert(Action::record_stream);
  }
}

Setting setting_of(const Probe& probe) {
  using enum Action;
  Setting setting{.places = {.device = probe.device()}};
  Choices& choices = setting.choices;
  choices.actions = {create, create, view, view, view, view, convert, convert, chain, copy, copy,
                     copy,   copy,   copy, fill, fill, add,  add,     free,    free,  check};
  // Where these are wrong they tend to crash, which would end the case.
  list_often(choices.actions, resize, probe.has("storage.resize/to=much_larger") ? 2 : 0);
  list_often(choices.actions, set, probe.has("storage.set/source=tensor") ? 1 : 0);
  list_often(choices.actions, empty_cache, probe.has("device_allocator") ? 1 : 0);
  choices.views = {View::slice,  View::slice,   View::slice,  View::select,  View::transpose,
                   View::expand, View::reshape, View::unfold, View::diagonal};
  choices.places = {Place::device, Place::device, Place::device, Place::pageable};
  choices.dtypes = {at::kFloat, at::kFloat, at::kFloat};
  list_often(choices.dtypes, at::kLong, probe.has("int64") ? 1 : 0);
  choices.longest_chain = probe.integer("longest_chain");

  const std::string over = probe.text("over");
  if (over == "devices") {
    setting.places.other_device = probe.other_device();
    list_often(choices.places, Place::other_device, 3);
  } else if (over == "transfers" || over == "streams") {
    add_transfers(probe, setting);
  }
  if (over == "streams") {
    add_streams(probe, setting);
  }
  return setting;
}

/// A kind of step that programs can do without.
struct OptionalStep {
  const char* name;
  Action action;
  std::optional<View> view;
  /// Few programs need it to go wrong, so one that does points at it.
  bool is_telling = true;

  bool is_kind_of(const Step& step) const { return step.action == action && (!view || step.view == *view); }
};

/// The likeliest to be wrong come first.
const std::array<OptionalStep, 9> kOptionalSteps{{{"resize", Action::resize},
                                                  {"set", Action::set},
                                                  {"empty_cache", Action::empty_cache},
                                                  {"unfold", Action::view, View::unfold},
                                                  {"diagonal", Action::view, View::diagonal},
                                                  {"expand", Action::view, View::expand},
                                                  {"add", Action::chain, {}, false},
                                                  {"add_", Action::add, {}, false},
                                                  {"fill", Action::fill, {}, false}}};

/// Takes the kind of step that the failure rests on out of the choices, so that it hides no other fault.
/// Returns its name, or nothing when the programs cannot go on without it.
std::optional<std::string> set_aside(const FailingProgram& failing, Choices& choices) {
  const auto culprit = std::ranges::find_if(kOptionalSteps, [&](const OptionalStep& kind) {
    return failing.failure.has_raised
               ? kind.is_kind_of(failing.program.at(failing.failure.step))
               : kind.is_telling &&
                     std::ranges::any_of(failing.program, std::bind_front(&OptionalStep::is_kind_of, kind));
  });
  const bool is_taken_out =
      culprit != kOptionalSteps.end() && (culprit->view ? std::erase(choices.views, *culprit->view)
                                                        : std::erase(choices.actions, culprit->action)) > 0;
  return is_taken_out ? std::optional(culprit->name) : std::nullopt;
}

std::string on_one_line(const Program& program) {
  std::string line;
  for (const Step& step : program) {
    for (const std::string& statement : split(in_python(step), '\n')) {
      line += (line.empty() || line.ends_with(':') ? "" : "; ") + statement;
    }
  }
  return one_line(line, 1500);
}

/// Shrinks the program, and adds it to the result as a finding. Says whether more programs can be run.
bool note_failure(Runner& runner, FailingProgram failing, Choices& choices, Result& result) {
  OperatorWatch::without_noting([&] { failing = shrunk(runner, std::move(failing)); });
  const auto& [program, failure] = failing;
  const std::optional<std::string> kind = set_aside(failing, choices);
  const FindingKey key{name_of(failure.has_raised ? Check::exception : Check::result),
                       kind ? CallKind{*kind} : CallKind()};
  CaseFinding finding{
      .key = key.text(),
      .message = c10::str("after ", counted(program.size(), "step"), ": ", one_line(failure.evidence.found)),
      .script = runner.script_of(program, failure)};
  if (result.findings.empty()) {
    // Once more, so that the result names the operators and copies of this program alone.
    OperatorWatch::forget_products_and_copies();
    runner.run(program);
    result = {.outcome = Outcome::fail, .message = finding.message, .evidence = failure.evidence};
    result.evidence.step = kRunning;
    result.evidence.hint = "the program: " + on_one_line(program);
    result.op.script = std::exchange(finding.script, "");
  }
  result.findings.push_back(std::move(finding));
  return kind.has_value();
}

void check_random_programs(Probe& probe) {
  Setting setting = setting_of(probe);
  Runner runner(probe, setting.places, setting.streams, !setting.choices.waits.empty());
  const int64_t count = probe.integer("count");
  const int64_t longest = probe.integer("longest");
  Result result{.outcome = Outcome::pass};
  bool goes_on = true;
  for (int64_t index = 0; index < count && goes_on; ++index) {
    // The short ones come first, since a program that kills the worker is not shrunk.
    const auto length = static_cast<int>(kShortest + ((longest - kShortest) * index / count));
    Program program;
    std::optional<Failure> failure;
    OperatorWatch::without_noting([&] {
      program = random_program(setting.choices, length, probe.seed() + index);
      probe.step(kRunning);
      publish_program(runner.script_of(program));
      publish_call(protocol::Side::device, 0);
      failure = runner.run(program);
    });
    if (failure && !(failure->missing_operator && set_aside({program, *failure}, setting.choices))) {
      goes_on = note_failure(runner, {program, *failure}, setting.choices, result);
    }
  }
  result.checks = runner.checks();
  probe.conclude(std::move(result));
}

void leave_in_mid_program(Probe& probe) {
  Setting setting = setting_of(probe);
  // Never destroyed, like its tensors, as when a script ends or is interrupted.
  auto* const runner = new Runner(probe, setting.places, setting.streams, !setting.choices.waits.empty());
  // Blocking steps would let the device catch up.
  setting.choices.actions = {Action::copy, Action::add, Action::chain, Action::view};
  list_often(setting.choices.actions, Action::use_stream, setting.streams > 1 ? 1 : 0);
  list_often(setting.choices.actions, Action::delay, setting.choices.waits.empty() ? 0 : 4);
  std::erase_if(setting.choices.waits,
                [&](Action wait) { return setting.streams > 1 && wait != Action::wait_stream; });
  setting.choices.places = {Place::device};
  setting.choices.views = {View::slice};
  setting.choices.mixes_all = true;
  Program program = random_program(setting.choices, static_cast<int>(probe.integer("longest")), probe.seed());
  probe.step(kRunning);
  const std::optional<Failure> failure = runner->run(program);
  if (failure && failure->missing_operator) {
    probe.unsupported("the backend does not implement " + *failure->missing_operator);
  } else if (failure) {
    Result result;
    note_failure(*runner, {program, *failure}, setting.choices, result);
    probe.conclude(std::move(result));
  }
  probe.step("queueing the same work again, with nothing that waits for it");
  // Its uploads come first, since each of them blocks.
  std::ranges::stable_partition(program, [](const Step& step) { return step.action == Action::create; });
  [[maybe_unused]] static const auto* const left = new Tensors(runner->start(program));
  probe.conclude({.outcome = Outcome::pass, .checks = runner->checks()});
}

}  // namespace
}  // namespace programs

CONFORM_PROBE(random_programs) { programs::check_random_programs(probe); }

CONFORM_PROBE(exit_in_mid_program) { programs::leave_in_mid_program(probe); }

}  // namespace conform
