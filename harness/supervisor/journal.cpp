#include "harness/supervisor/journal.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "harness/base/json_fields.h"
#include "harness/base/text.h"
#include "harness/protocol/answers.h"

namespace conform {
namespace {

void read_header(const nlohmann::json& header, EarlierTry& earlier) {
  int format = 0;
  json_fields::read(header, "format", format);
  if (format != kJournalFormat) {
    throw InputError("it has format " + std::to_string(format) + ", and this version reads " +
                     std::to_string(kJournalFormat));
  }
  json_fields::read(header, "command", earlier.command);
  json_fields::read(header, "host", earlier.host);
  json_fields::read(header, "backend", earlier.backend);
  json_fields::read_optional(header, "plan", earlier.plan);
  json_fields::read_optional(header, "flags", earlier.flags);
  json_fields::read_optional(header, "shard", earlier.shard);
}

}  // namespace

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
              {"flags", run.flags},
              {"plan", run.plan},
              {"shard", run.selection.shard ? run.selection.shard->text() : ""},
              {"planned", run.results.size()},
              {"host", run.host},
              {"backend", run.backend}});
}

Journal::Journal(std::filesystem::path path, size_t length)
    : path_(std::move(path)), file_(Descriptor::open(path_, O_WRONLY | O_APPEND)) {
  if (ftruncate(file_.get(), static_cast<off_t>(length)) != 0) {
    throw_system_error("cannot write " + path_.string());
  }
}

void Journal::append(const Result& result) { write_line(result); }

void Journal::write_line(const nlohmann::json& record) {
  const std::string line = dump_json(record) + '\n';
  if (!write_all(file_.get(), line)) {
    throw_system_error("cannot write " + path_.string());
  }
}

void write_journal(const std::filesystem::path& path, const Run& run) {
  Journal journal(path, run);
  for (const Result& result : run.results) {
    journal.append(result);
  }
}

EarlierTry read_journal(std::istream& input, const std::string& name,
                        const std::function<void(Result)>& take) {
  EarlierTry earlier;
  std::string line;
  for (size_t number = 1; std::getline(input, line) && !input.eof(); ++number) {
    const nlohmann::json record = parse_answer(line);
    // A machine that lost power may end its last line with anything.
    if (record.is_null() && number > 1 && input.peek() == std::istream::traits_type::eof()) {
      break;
    }
    try {
      if (record.is_null()) {
        throw InputError("it is not a JSON object");
      }
      if (number == 1) {
        read_header(record, earlier);
      } else {
        take(record.get<Result>());
        ++earlier.results;
      }
    } catch (const InputError& error) {
      throw InputError(name + ":" + std::to_string(number) + ": not a usable journal: " + error.what());
    }
    earlier.length += line.size() + 1;
  }
  return earlier;
}

}  // namespace conform
