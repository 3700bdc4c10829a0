#pragma once

#include <chrono>
#include <map>
#include <string>

#include "cli/terminal/event_file.h"
#include "harness/results/cause_finder.h"
#include "harness/supervisor/supervisor.h"
#include "reports/text/terminal.h"

namespace conform {

/// Shows a run on stdout: under a bar that is redrawn in a terminal, and as plain lines anywhere else.
class Progress : public RunObserver {
 public:
  /// A `quiet` one shows only the bar and notices.
  Progress(size_t total, bool quiet, const EventFile* events = nullptr);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() override;

  void backend_loaded(const Run& run) override;
  void activity(const std::string& what) override;
  void progress(size_t done, size_t total) override;
  void case_finished(const Run& run, const Result& result) override;
  void notice(const std::string& text) override;
  void heartbeat() override;

 private:
  /// In full for the first of its cause.
  void show_failure(const Run& run, const Result& result);
  std::string counts() const;
  void draw_bar();
  void erase_bar();
  void print_above_bar(const std::string& text);

  size_t total_;
  bool quiet_;
  const EventFile* events_;
  bool interactive_;
  TerminalText text_;
  size_t finished_ = 0;
  size_t faults_ = 0;
  CauseFinder causes_;
  std::map<CauseFinder::Key, size_t> seen_of_cause_;
  size_t shown_in_full_ = 0;
  size_t shown_briefly_ = 0;
  bool after_brief_line_ = false;
  std::string activity_;
  bool bar_shown_ = false;
  std::chrono::steady_clock::time_point last_shown_ = std::chrono::steady_clock::now();
};

}  // namespace conform
