#include "cli/terminal/progress.h"

#include <algorithm>

#include "cli/options/installation.h"
#include "cli/terminal/console.h"
#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/gate/verdict.h"

namespace conform {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{100};
// CI services end a job that stays silent for long.
constexpr std::chrono::seconds kPlainLineInterval{30};
// The reports have the rest.
constexpr size_t kMostInFull = 10;
constexpr size_t kMostBrief = 60;
constexpr size_t kMostNamedOfCause = 4;
constexpr size_t kBarWidth = 20;
constexpr std::string_view kEraseLine = "\r\x1b[K";

bool is_newer_than_tested(const std::string& torch_version) {
  Version minor = parse_version(torch_version).value_or(Version{});
  minor.back() = 0;
  return minor > parse_version(newest_tested_torch());
}

}  // namespace

Progress::Progress(size_t total, bool quiet, const EventFile* events)
    : total_(total),
      quiet_(quiet),
      events_(events),
      interactive_(interactive()),
      text_{.colour = use_colour()} {}

Progress::~Progress() { print_above_bar(after_brief_line_ ? "\n" : ""); }

void Progress::backend_loaded(const Run& run) {
  if (is_newer_than_tested(run.host.torch_version)) {
    print_above_bar("warning: PyTorch " + one_line(run.host.torch_version) + " is newer than " +
                    newest_tested_torch() + ", the newest that this release was tested with\n");
  }
  if (quiet_) {
    return;
  }
  const std::string host =
      run.host.python_version.empty() ? "no Python" : "Python " + run.host.python_version;
  print_above_bar("Checking " + run.backend.name + " (" +
                  counted(static_cast<size_t>(run.backend.device_count), "device") + ") on PyTorch " +
                  run.host.torch_version + ", " + host + ": " + counted(total_, "case") + "\n\n");
}

void Progress::activity(const std::string& what) {
  activity_ = what;
  heartbeat();
}

void Progress::progress(size_t done, size_t total) {
  finished_ = done;
  total_ = total;
}

void Progress::case_finished(const Run& run, const Result& result) {
  ++finished_;
  faults_ += is_fault(result.outcome) ? 1 : 0;
  if (events_ != nullptr) {
    events_->add(run, result);
  }
  // There may be hundreds of known failures, and they would bury the news.
  if (!quiet_ && !result.expected &&
      (is_fault(result.outcome) || result.outcome == Outcome::error || fails_gate(run, result))) {
    show_failure(run, result);
  }
}

void Progress::show_failure(const Run& run, const Result& result) {
  size_t seen = 1;
  if (is_fault(result.outcome)) {
    causes_.note(result);
    seen = ++seen_of_cause_[causes_.key_of(result)];
  }
  const bool is_brief = seen > 1 || ++shown_in_full_ > kMostInFull;
  if (is_brief && (seen > kMostNamedOfCause || ++shown_briefly_ > kMostBrief)) {
    return;
  }
  const std::string gap = after_brief_line_ && !is_brief ? "\n" : "";
  print_above_bar(is_brief ? text_.brief_failure(run, result) : gap + text_.failure(run, result) + "\n");
  after_brief_line_ = is_brief;
}

void Progress::notice(const std::string& text) { print_above_bar("note: " + printable(text) + "\n"); }

void Progress::heartbeat() {
  const auto now = std::chrono::steady_clock::now();
  if (interactive_ && (!bar_shown_ || now - last_shown_ >= kRedrawInterval)) {
    draw_bar();
    last_shown_ = now;
  } else if (!interactive_ && now - last_shown_ >= kPlainLineInterval) {
    print(counts() + "  " + activity_ + "\n");
    last_shown_ = now;
  }
}

std::string Progress::counts() const {
  std::string text = std::to_string(finished_) + "/" + std::to_string(total_);
  if (faults_ > 0) {
    text += ", " + std::to_string(faults_) + " failed";
  }
  return text;
}

void Progress::draw_bar() {
  const size_t filled = std::min(kBarWidth, finished_ * kBarWidth / std::max<size_t>(total_, 1));
  const std::string line = "[" + std::string(filled, '#') + std::string(kBarWidth - filled, '-') + "] " +
                           counts() + "  " + activity_;
  // A line that wrapped could not be erased.
  print(std::string(kEraseLine) + printable(line.substr(0, terminal_width() - 1)));
  bar_shown_ = true;
}

void Progress::erase_bar() {
  if (bar_shown_) {
    print(kEraseLine);
    bar_shown_ = false;
  }
}

void Progress::print_above_bar(const std::string& text) {
  erase_bar();
  print(text);
}

}  // namespace conform
