#include "harness/supervisor/corpus_cache.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "harness/model/errors.h"
#include "harness/model/fingerprint.h"
#include "harness/model/sweep_file.h"
#include "harness/model/text.h"
#include "harness/supervisor/answers.h"
#include "harness/supervisor/worker.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string own_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_root() {
  if (const fs::path chosen = own_variable("OPENREG_CONFORM_CACHE"); !chosen.empty()) {
    return fs::absolute(chosen);
  }
  if (const fs::path base = own_variable("XDG_CACHE_HOME"); base.is_absolute()) {
    return base / "openreg-conform";
  }
  const fs::path home = own_variable("HOME");
  return home.is_absolute() ? home / ".cache" / "openreg-conform" : fs::path();
}

/// What decides which PyTorch the host imports.
std::string key_of(const WorkerOptions& options) {
  const auto given = options.environment.find("PYTHONPATH");
  const std::string path = given != options.environment.end() ? given->second : own_variable("PYTHONPATH");
  std::string key = std::to_string(kRecorderVersion) + '\n' + options.host.front();
  for (const std::string& entry : path.empty() ? Words() : split(path, ':')) {
    std::error_code ignored;
    const fs::path package = fs::path(entry) / "torch" / "__init__.py";
    if (fs::exists(package, ignored)) {
      return key + '\n' + fs::canonical(package, ignored).string();
    }
  }
  return key;
}

Words missing_from(const Corpus& corpus, Words wanted) {
  std::erase_if(wanted, [&](const std::string& sweep) { return corpus.sweeps.contains(sweep); });
  return wanted;
}

// On a file system without locks two runs may both record, which costs only time.
bool try_lock(const Descriptor& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

size_t count_at(const nlohmann::json& answer, const char* key) {
  const auto found = answer.find(key);
  return found != answer.end() && found->is_number_unsigned() ? found->get<size_t>() : 0;
}

}  // namespace

CorpusCache::CorpusCache(const WorkerOptions& options)
    : options_{.host = options.host, .environment = options.environment, .deadlines = options.deadlines} {
  if (const fs::path root = cache_root(); !root.empty()) {
    folder_ = root / ("calls-" + fingerprint(key_of(options)));
  }
}

Corpus CorpusCache::read(const Words& wanted) const {
  Corpus corpus;
  for (const std::string& sweep : wanted) {
    if (std::optional<SweepIndex> index = folder_.empty() ? std::nullopt : read_sweep(folder_, sweep)) {
      corpus.sweeps.emplace(sweep, std::move(*index));
    }
  }
  return corpus;
}

Corpus CorpusCache::read_or_record(const Words& wanted, RunObserver& observer) {
  Corpus corpus = read(wanted);
  const auto read_the_rest = [&] {
    corpus.sweeps.merge(read(missing_from(corpus, wanted)).sweeps);
    return missing_from(corpus, wanted);
  };
  if (corpus.sweeps.size() == wanted.size()) {
    return corpus;
  }
  std::string failure = "what was just recorded cannot be read";
  try {
    EventLoop loop([&] { observer.heartbeat(); });
    const Descriptor lock = open_lock(observer);
    if (!try_lock(lock)) {
      observer.notice("waiting for another run, which is recording PyTorch's operator samples");
      loop.wait_until(after_seconds(HUGE_VAL), [&] { return loop.interrupted() || try_lock(lock); });
    }
    loop.throw_if_interrupted();
    if (const Words missing = read_the_rest(); !missing.empty()) {
      record(loop, missing, observer);
    }
  } catch (const Interrupted& interrupted) {
    // It is blocked, so the run finds it, and ends with its reports as after any signal.
    kill(getpid(), interrupted.signal);
    failure = "the recording was stopped by " + signal_name(interrupted.signal);
  } catch (const HostLost& lost) {
    failure = "the recorder " + lost.what + "\n" + lost.evidence.output;
  } catch (const HarnessError& error) {
    failure = error.what();
  }
  if (!read_the_rest().empty()) {
    corpus.failure = failure;
  }
  return corpus;
}

Descriptor CorpusCache::open_lock(RunObserver& observer) {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if (access(folder_.c_str(), W_OK | X_OK) != 0) {
    observer.notice("cannot write the cache" + (folder_.empty() ? "" : " in " + folder_.string()) +
                    ", so each run records again; OPENREG_CONFORM_CACHE chooses its place");
    folder_ = temporary_.emplace().path();
  }
  return Descriptor::open(folder_ / "lock", O_RDWR | O_CREAT);
}

void CorpusCache::record(EventLoop& loop, const Words& missing, RunObserver& observer) const {
  observer.notice("recording PyTorch's operator samples (" + join(missing, ", ") + ") into " +
                  folder_.string());
  observer.activity("importing PyTorch's OpInfo database");
  Host host(loop);
  host.spawn(launch_for(options_), "recorder", /*wrapped=*/false);
  host.send({{"type", "record"}, {"folder", folder_.string()}, {"sweeps", missing}});
  for (size_t done = 1;; ++done) {
    const nlohmann::json answer = host.receive("recording", options_.deadlines.start, /*may_fail=*/true);
    if (text_at(answer, "type") == "failed") {
      throw HarnessError(text_at(answer, "cause") + "\n" + text_at(answer, "next_step"));
    }
    if (flag_at(answer, "finished")) {
      return;
    }
    observer.progress(done, count_at(answer, "total"));
    observer.activity("recording " + one_line(text_at(answer, "entry")));
  }
}

}  // namespace conform
