#include "harness/supervisor/journal.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "harness/model/names.h"

namespace conform {

Journal::Journal(std::filesystem::path path, const Run& run)
    : path_(std::move(path)), file_(Descriptor::open(path_, O_WRONLY | O_CREAT | O_TRUNC)) {
  const nlohmann::json selection = {{"depth", name_of(run.selection.depth)},
                                    {"only", run.selection.only},
                                    {"skip", run.selection.skip},
                                    {"with", run.selection.with}};
  write_line({{"format", kJournalFormat},
              {"tool_version", run.tool_version},
              {"command", run.command},
              {"started", run.started},
              {"seed", run.seed},
              {"selection", selection},
              {"planned", run.results.size()},
              {"host", run.host},
              {"backend", run.backend}});
}

void Journal::append(const Result& result) { write_line(result); }

void Journal::write_line(const nlohmann::json& record) {
  const std::string line = record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  for (std::string_view left = line; !left.empty();) {
    const ssize_t count = write(file_.get(), left.data(), left.size());
    if (count < 0) {
      throw_system_error("cannot write " + path_.string());
    }
    left.remove_prefix(static_cast<size_t>(count));
  }
}

}  // namespace conform
