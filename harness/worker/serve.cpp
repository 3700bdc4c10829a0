#include "harness/worker/serve.h"

#include <link.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cstdio>

#include "harness/base/errors.h"
#include "harness/base/json_fields.h"
#include "harness/device/backend.h"
#include "harness/device/unsupported.h"
#include "harness/protocol/protocol.h"
#include "harness/protocol/step_page.h"
#include "harness/worker/case_runner.h"
#include "harness/worker/channel.h"
#include "harness/worker/crash_capture.h"
#include "harness/worker/fork_server.h"

namespace conform {
namespace {

using nlohmann::json;

BackendSource read_source(const json& configuration) {
  return {.libraries = configuration.value("libraries", std::vector<std::string>()),
          .modules = configuration.value("modules", std::vector<std::string>()),
          .entry_points = configuration.value("entry_points", false),
          .init = configuration.value("init", ""),
          .name = configuration.value("name", ""),
          .compiler = configuration.value("compiler", ""),
          .devices = configuration.value("devices", std::vector<int64_t>())};
}

std::set<std::string> loaded_libraries() {
  std::set<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        static_cast<std::set<std::string>*>(found)->insert(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

/// The system's libraries are left out: they differ between machines that have the same backend.
std::set<std::string> files_of(Backend& backend, const std::set<std::string>& loaded_before) {
  std::set<std::string> files = loaded_libraries();
  std::erase_if(files, [&](const std::string& path) {
    return loaded_before.contains(path) || path.starts_with("/lib") || path.starts_with("/usr/lib") ||
           path.find("/lib-dynload/") != std::string::npos;
  });
  const std::vector<std::string> modules = backend.runtime().imported_files();
  files.insert(modules.begin(), modules.end());
  return files;
}

json load(Backend& backend, bool initialize, bool lists_files) {
  try {
    const std::set<std::string> loaded_before = lists_files ? loaded_libraries() : std::set<std::string>();
    backend.load();
    // Before the initialisation, which may compile kernels.
    const json files = json_fields::text_list(lists_files ? files_of(backend, loaded_before) : loaded_before);
    if (initialize) {
      backend.initialize();
    }
    return {{"type", "loaded"}, {"backend", backend.info()}, {"files", files}};
  } catch (const LoadError& error) {
    json answer = {{"type", "failed"},
                   {"cause", error.what()},
                   {"next_step", error.next_step},
                   {"stack", error.stack},
                   {"bad_input", error.bad_input}};
    if (!error.library.empty()) {
      answer["library"] = error.library;
    }
    return answer;
  }
}

bool serve_cases(Runtime& runtime, const std::filesystem::path& folder) {
  hold_lifeline(folder);
  use_one_cpu_thread();
  Channel channel(folder);
  runtime.become_worker(folder / protocol::kStack);
  capture_crashes(folder);
  channel.send({{"type", "hello"}, {"pid", getpid()}, {"host", runtime.info()}});

  const std::optional<json> configuration = channel.receive();
  if (!configuration || configuration->at("type") != "configure") {
    return false;
  }
  Backend backend(runtime, read_source(*configuration));
  const CaseRunner runner(backend, configuration->value("seed", uint64_t{0}), folder / protocol::kScratch);

  const pid_t worker = getpid();
  while (const std::optional<json> request = channel.receive()) {
    const std::string type = request->at("type");
    json answer;
    if (type == "load") {
      answer = load(backend, request->at("initialize"), request->value("files", false));
    } else if (type == "run") {
      answer = {{"type", "result"}, {"result", runner.run(*request)}};
    } else if (type == "kernels") {
      answer = {{"type", "kernels"}, {"operators", operators_needing_kernels()}};
    } else if (type == "health") {
      answer = {{"type", "health"}, {"ok", runner.is_healthy()}};
    } else if (type == "quit") {
      publish_step("exiting");
      channel.send({{"type", "bye"}});
      return request->at("orderly");
    } else {
      throw HarnessError("unknown request " + type);
    }
    // A child that a probe or the backend forked must not answer in the worker's place.
    if (getpid() != worker) {
      _exit(1);
    }
    std::fflush(stdout);
    publish_step("");
    channel.send(answer);
  }
  return false;
}

}  // namespace

bool serve(Runtime& runtime, const std::vector<std::string>& arguments) {
  if (arguments.size() != 3 || (arguments[0] != "parent" && arguments[0] != "worker")) {
    throw HarnessError("this program is started by openreg-conform, not by hand");
  }
  // What a backend printed just before it crashed is often the best clue.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  std::optional<std::filesystem::path> folder = arguments[1];
  if (arguments[0] == "parent") {
    folder = serve_forks(runtime, arguments[1], std::stoi(arguments[2]));
  }
  return folder && serve_cases(runtime, *folder);
}

}  // namespace conform
