#include "reports/reports.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "harness/model/errors.h"
#include "harness/model/repro_names.h"
#include "harness/model/text.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

struct Format {
  const char* file;
  std::string (*render)(const Run&);
};

// report.json is first: the others can be rendered again from it.
constexpr std::array<Format, 4> kFormats = {{{"report.json", serialize_run},
                                             {"junit.xml", render_junit},
                                             {"summary.md", render_markdown},
                                             {"report.html", render_html}}};

[[noreturn]] void fail(const std::string& verb, const fs::path& path, const std::error_code& error) {
  throw HarnessError("cannot " + verb + " " + printable(path.string()) + ": " + error.message());
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write_file(const fs::path& path, std::string_view text) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (file < 0) {
    return last_error();
  }
  std::error_code error;
  while (!text.empty() && !error) {
    const ssize_t written = ::write(file, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno != EINTR) {
      error = last_error();
    }
  }
  // A network file system may report a full disk only now.
  if (::close(file) != 0 && !error) {
    error = last_error();
  }
  return error;
}

void replace_file(const fs::path& path, std::string_view text) {
  const fs::path partial = path.parent_path() / ("." + path.filename().string() + ".partial");
  std::error_code error = write_file(partial, text);
  if (!error) {
    fs::rename(partial, path, error);
  }
  if (error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    fail("write", path, error);
  }
}

bool is_our_script(const fs::directory_entry& entry) {
  std::error_code ignored;
  if (entry.path().extension() != ".py" || !entry.is_regular_file(ignored)) {
    return false;
  }
  std::string start(kScriptMark.size(), '\0');
  std::ifstream(entry.path()).read(start.data(), std::ssize(start));
  return start == kScriptMark;
}

void remove_scripts(const fs::path& folder) {
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / kReproFolder, error)) {
    if (is_our_script(entry) && !fs::remove(entry.path(), error) && error) {
      fail("remove", entry.path(), error);
    }
  }
}

void write_scripts(const Run& run, const fs::path& folder) {
  remove_scripts(folder);
  const fs::path scripts = folder / kReproFolder;
  for (const Result& result : run.results) {
    if (result.op.repro.empty()) {
      continue;
    }
    if (std::error_code error; !fs::create_directories(scripts, error) && error) {
      fail("create", scripts, error);
    }
    replace_file(scripts / fs::path(result.op.repro).filename(), run.script_opening + result.op.script);
  }
}

}  // namespace

void write_reports(const Run& run, const fs::path& folder) {
  std::error_code error;
  if (!folder.empty() && !fs::create_directories(folder, error) && error) {
    fail("create", folder, error);
  }
  for (const Format& format : kFormats) {
    replace_file(folder / format.file, format.render(run));
  }
  write_scripts(run, folder);
}

void remove_reports(const fs::path& folder) {
  for (const Format& format : kFormats) {
    std::error_code error;
    if (!fs::remove(folder / format.file, error) && error) {
      fail("remove", folder / format.file, error);
    }
  }
  remove_scripts(folder);
}

}  // namespace conform
