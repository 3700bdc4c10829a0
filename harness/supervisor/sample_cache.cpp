#include "harness/supervisor/sample_cache.h"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>

#include "harness/base/errors.h"
#include "harness/base/fingerprint.h"
#include "harness/base/posix.h"
#include "harness/base/text.h"
#include "harness/catalog/operators/sample_file.h"
#include "harness/protocol/answers.h"
#include "harness/supervisor/worker.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path cache_root() {
  if (const fs::path chosen = environment_variable("OPENREG_CONFORM_CACHE"); !chosen.empty()) {
    return fs::absolute(chosen);
  }
  if (const fs::path base = environment_variable("XDG_CACHE_HOME"); base.is_absolute()) {
    return base / "openreg-conform";
  }
  const fs::path home = environment_variable("HOME");
  return home.is_absolute() ? home / ".cache" / "openreg-conform" : fs::path();
}

/// What decides which PyTorch the host imports.
std::string key_of(const WorkerOptions& options) {
  const auto given = options.environment.find("PYTHONPATH");
  const std::string path =
      given != options.environment.end() ? given->second : environment_variable("PYTHONPATH");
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

Words missing_from(const SampleSets& samples, Words wanted) {
  std::erase_if(wanted, [&](const std::string& sample_set) { return samples.by_name.contains(sample_set); });
  return wanted;
}

// On a file system without locks two runs may both record, which costs only time.
bool try_lock(const Descriptor& file) {
  return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

}  // namespace

SampleCache::SampleCache(const WorkerOptions& options)
    : options_{.host = options.host, .environment = options.environment, .deadlines = options.deadlines} {
  if (const fs::path root = cache_root(); !root.empty()) {
    folder_ = root / ("calls-" + fingerprint(key_of(options)));
  }
}

SampleSets SampleCache::read(const Words& wanted) const {
  SampleSets samples;
  for (const std::string& sample_set : wanted) {
    if (std::optional<SampleSetIndex> index =
            folder_.empty() ? std::nullopt : read_sample_set(folder_, sample_set)) {
      samples.by_name.emplace(sample_set, std::move(*index));
    }
  }
  return samples;
}

SampleSets SampleCache::read_or_record(const Words& wanted, RunObserver& observer) {
  SampleSets samples = read(wanted);
  const auto read_the_rest = [&] {
    samples.by_name.merge(read(missing_from(samples, wanted)).by_name);
    return missing_from(samples, wanted);
  };
  if (samples.by_name.size() == wanted.size()) {
    return samples;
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
  } catch (const ProcessLost& lost) {
    failure = "the recorder " + lost.what + "\n" + lost.evidence.output;
  } catch (const protocol::Failed& failed) {
    failure = failed.cause + "\n" + failed.next_step;
  } catch (const HarnessError& error) {
    failure = error.what();
  }
  if (!read_the_rest().empty()) {
    samples.failure = failure;
  }
  return samples;
}

Descriptor SampleCache::open_lock(RunObserver& observer) {
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  if (access(folder_.c_str(), W_OK | X_OK) != 0) {
    observer.notice("cannot write the cache" + (folder_.empty() ? "" : " in " + folder_.string()) +
                    ", so each run records again; OPENREG_CONFORM_CACHE chooses its place");
    folder_ = temporary_.emplace().path();
  }
  return Descriptor::open(folder_ / "lock", O_RDWR | O_CREAT);
}

void SampleCache::record(EventLoop& loop, const Words& missing, RunObserver& observer) const {
  observer.notice("recording PyTorch's operator samples (" + join(missing, ", ") + ") into " +
                  folder_.string());
  observer.activity("importing PyTorch's OpInfo database");
  ChildProcess process(loop);
  process.spawn(launch_for(options_), "recorder", /*wrapped=*/false);
  process.send(protocol::Record{folder_, missing});
  for (size_t done = 1;; ++done) {
    const auto answer =
        process.receive<protocol::RecordProgress>(options_.deadlines.start, /*may_fail=*/true);
    if (answer.finished) {
      return;
    }
    observer.progress(done, answer.total);
    observer.activity("recording " + answer.entry);
  }
}

}  // namespace conform
