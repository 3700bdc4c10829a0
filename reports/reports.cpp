#include "reports/reports.h"

#include <array>
#include <fstream>

#include "harness/base/text.h"
#include "harness/results/repro_names.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

struct Format {
  const char* file;
  std::string (*render)(const Run&);
};

constexpr std::array<Format, 5> kRendered = {{{"junit.xml", render_junit},
                                              {"summary.md", render_markdown},
                                              {"support.md", render_support},
                                              {"report.html", render_html},
                                              {"badge.svg", render_badge}}};

bool is_our_script(const fs::directory_entry& entry) {
  std::error_code ignored;
  if (entry.path().extension() != ".py" || !entry.is_regular_file(ignored)) {
    return false;
  }
  std::string start(kScriptMark.size(), '\0');
  std::ifstream(entry.path()).read(start.data(), std::ssize(start));
  return start == kScriptMark;
}

void remove_scripts(const fs::path& folder, bool with_data) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / kReproFolder, ignored)) {
    if (is_our_script(entry)) {
      remove_file(entry.path());
      if (with_data) {
        remove_file(fs::path(entry.path()).replace_extension(kScriptData));
      }
    }
  }
}

std::string whole_script(const ScriptFrame& frame, const std::string& script) {
  std::vector<std::string> lines = split(script, '\n');
  for (std::string& line : lines) {
    line.insert(0, line.empty() ? "" : "    ");
  }
  return frame.before + join(lines, "\n") + frame.after;
}

void write_scripts(const Run& run, const fs::path& folder) {
  remove_scripts(folder, /*with_data=*/!run.shadow);
  std::error_code ignored;
  fs::create_directory(folder / kReproFolder, ignored);
  const ScriptFrame frame = script_frame(run);
  const auto write = [&](const std::string& repro, const std::string& script) {
    if (!repro.empty() && !script.empty()) {
      replace_file(folder / kReproFolder / fs::path(repro).filename(), whole_script(frame, script));
    }
  };
  for (const Result& result : run.results) {
    write(result.op.repro, result.op.script);
    for (const CaseFinding& finding : result.findings) {
      write(finding.repro, finding.script);
    }
  }
}

}  // namespace

ScriptFrame script_frame(const Run& run) {
  const std::string& opening = run.script_opening;
  const size_t title_end = std::min(opening.find('\n'), opening.size());
  return {opening.substr(0, title_end) + "\n\n\ndef reproduce():\n",
          "\n\n# The rest is the same in every script." + opening.substr(title_end) + "reproduce()\n"};
}

void write_reports(const Run& run, const fs::path& folder) {
  // It is first: the others can be rendered again from it.
  replace_file(folder / kReportFile, [&](const Sink& sink) { serialize_run(run, sink); });
  for (const Format& format : kRendered) {
    replace_file(folder / format.file, format.render(run));
  }
  write_scripts(run, folder);
}

void remove_reports(const fs::path& folder) {
  remove_file(folder / kReportFile);
  for (const Format& format : kRendered) {
    remove_file(folder / format.file);
  }
  remove_scripts(folder, /*with_data=*/true);
}

}  // namespace conform
