#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/base/files.h"
#include "harness/results/run.h"

namespace conform {

inline constexpr const char* kReportFile = "report.json";

std::string render_junit(const Run& run);
std::string render_markdown(const Run& run);
std::string render_html(const Run& run);
std::string render_support(const Run& run);
std::string render_badge(const Run& run);

/// How every script in repro/ starts. Other files there are the user's, and are left alone.
inline constexpr std::string_view kScriptMark = "\"\"\"Written by openreg-conform";

/// What stands around a result's script, once that is indented. The call comes first, for the reader, and
/// what loads the backend and compares the results follows it.
struct ScriptFrame {
  std::string before;
  std::string after;
};
ScriptFrame script_frame(const Run& run);

/// Writes report.json, junit.xml, summary.md, support.md, report.html, badge.svg and the scripts, each
/// renamed into place when whole. Throws HarnessError, naming the file and the system's reason.
void write_reports(const Run& run, const std::filesystem::path& folder);

/// Removes those files, so that an earlier run's cannot be taken for this one's.
void remove_reports(const std::filesystem::path& folder);

}  // namespace conform
