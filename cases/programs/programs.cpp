// Random programs, of which the first that goes wrong is made as short as it can be.

#include "cases/programs/generator.h"
#include "cases/programs/model.h"
#include "cases/programs/runner.h"
#include "harness/base/text.h"
#include "harness/device/unsupported.h"
#include "harness/protocol/step_page.h"

namespace conform {
namespace programs {
namespace {

constexpr int kShortest = 4;
constexpr int kMostShrinkingRuns = 600;
/// It is the key of the finding, and so must not depend on the program.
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
  list_often(choices.actions, resize, probe.has("storage_resize") ? 2 : 0);
  list_often(choices.actions, set, probe.has("storage") ? 1 : 0);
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

/// Returns false when programs cannot do without that kind of step.
bool leave_out(const Step& step, Choices& choices) {
  if (step.action == Action::view &&
      std::ranges::count(choices.views, step.view) < std::ssize(choices.views)) {
    return std::erase(choices.views, step.view) > 0;
  }
  constexpr std::array kOptional{Action::chain, Action::fill, Action::add, Action::resize, Action::set};
  return std::ranges::count(kOptional, step.action) > 0 && std::erase(choices.actions, step.action) > 0;
}

/// Keeps the shortest program that has failed in the way of the first.
class Shrinker {
 public:
  Shrinker(Runner& runner, Program program, const Failure& failure) : runner_(runner), failure_(failure) {
    program.resize(failure.step + 1);
    program_ = std::move(program);
  }

  void shrink() {
    for (size_t before = 0; before != program_.size();) {
      before = program_.size();
      for (size_t width = (program_.size() + 1) / 2; width > 0; width /= 2) {
        drop_steps(width);
      }
    }
    for (size_t index = 0; index < program_.size(); ++index) {
      shorten_chain(index);
    }
  }

  const Program& program() const { return program_; }
  const Failure& failure() const { return failure_; }

 private:
  bool keep_if_it_fails(const Program& candidate) {
    if (++runs_ > kMostShrinkingRuns) {
      return false;
    }
    Program legal = legal_part_of(candidate);
    const std::optional<Failure> failure = runner_.run(legal);
    if (!failure || failure->has_raised != failure_.has_raised || failure->missing_operator) {
      return false;
    }
    legal.resize(failure->step + 1);
    program_ = std::move(legal);
    failure_ = *failure;
    return true;
  }

  void drop_steps(size_t width) {
    for (size_t first = 0; first + width < program_.size();) {
      Program candidate = program_;
      const auto begin = candidate.begin() + static_cast<std::ptrdiff_t>(first);
      candidate.erase(begin, begin + static_cast<std::ptrdiff_t>(width));
      first += keep_if_it_fails(candidate) ? 0 : width;
    }
  }

  /// Bisects, so that the count in the script is the least that fails.
  void shorten_chain(size_t index) {
    const auto is_chain = [&] {
      return index < program_.size() &&
             (program_[index].action == Action::add || program_[index].action == Action::chain);
    };
    for (int64_t right = 0; is_chain() && right + 1 < program_[index].value;) {
      Program candidate = program_;
      const int64_t middle = candidate[index].value = (right + program_[index].value) / 2;
      right = keep_if_it_fails(candidate) ? right : middle;
    }
  }

  Runner& runner_;
  Program program_;
  Failure failure_;
  int runs_ = 0;
};

[[noreturn]] void report(Probe& probe, Runner& runner, const Program& found, const Failure& first) {
  Shrinker shrinker(runner, found, first);
  OperatorWatch::without_noting([&] { shrinker.shrink(); });
  const Program& program = shrinker.program();
  // Once more, so that the result names the operators and copies of this program alone.
  OperatorWatch::forget_products();
  runner.run(program);

  std::vector<std::string> steps;
  std::ranges::transform(program, std::back_inserter(steps), in_python);
  Result result{.outcome = Outcome::fail, .evidence = shrinker.failure().evidence};
  result.evidence.step = kRunning;
  result.evidence.hint = "the program: " + one_line(join(steps, "; "), 1500);
  result.message = c10::str("after ", counted(program.size(), "step"), ": ", one_line(result.evidence.found));
  result.op.script = runner.script_of(program, shrinker.failure());
  probe.conclude(std::move(result));
}

void check_random_programs(Probe& probe) {
  Setting setting = setting_of(probe);
  Runner runner(probe, setting.places, setting.streams, !setting.choices.waits.empty());
  const int64_t count = probe.integer("count");
  const int64_t longest = probe.integer("longest");
  for (int64_t index = 0; index < count; ++index) {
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
    if (failure && !(failure->missing_operator && leave_out(program[failure->step], setting.choices))) {
      report(probe, runner, program, *failure);
    }
  }
  probe.conclude({.outcome = Outcome::pass, .checks = runner.checks()});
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
    report(probe, *runner, program, *failure);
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
