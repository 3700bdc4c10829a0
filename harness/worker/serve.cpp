#include "harness/worker/serve.h"

#include <link.h>
#include <malloc.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cstdio>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/device/backend.h"
#include "harness/device/overloads.h"
#include "harness/protocol/protocol.h"
#include "harness/protocol/step_page.h"
#include "harness/worker/case_runner.h"
#include "harness/worker/crash_capture.h"
#include "harness/worker/folder.h"
#include "harness/worker/fork_server.h"

namespace conform {
namespace {

using nlohmann::json;

using protocol::decode;
using protocol::encode;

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

std::set<std::string> files_of(Backend& backend, const std::set<std::string>& loaded_before) {
  std::set<std::string> files = loaded_libraries();
  std::erase_if(files, [&](const std::string& path) {
    return loaded_before.contains(path) || path.find("/lib-dynload/") != std::string::npos;
  });
  const std::vector<std::string> modules = backend.runtime().imported_files(backend.source().modules);
  files.insert(modules.begin(), modules.end());
  return files;
}

json load(Backend& backend, const protocol::Load& request) {
  try {
    const std::set<std::string> loaded_before = request.files ? loaded_libraries() : std::set<std::string>();
    if (request.files) {
      backend.runtime().watch_files();
    }
    std::set<std::string> files;
    // Before the initialisation, which may compile kernels.
    backend.load_guarded(request.initialize,
                         [&] { files = request.files ? files_of(backend, loaded_before) : files; });
    return encode(protocol::Loaded{backend.info(), {files.begin(), files.end()}});
  } catch (const LoadError& error) {
    return encode(
        protocol::Failed{error.what(), error.next_step, error.stack, error.library, error.bad_input});
  }
}

bool serve_cases(Runtime& runtime, const std::filesystem::path& folder) {
  hold_lifeline(folder);
  use_one_cpu_thread();
  // Large tensors come and go all the time, and fresh pages would cost a sixth of a run.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  LineChannel channel = open_channel(folder);
  runtime.become_worker(folder / protocol::kStack);
  capture_crashes(folder);
  channel.send(encode(protocol::Hello{getpid(), runtime.info()}));

  const auto configuration = decode<protocol::Configure>(channel.receive().value_or(nullptr));
  if (!configuration) {
    return false;
  }
  Backend backend(runtime, configuration->backend);
  CaseRunner runner(backend, *configuration, folder / protocol::kScratch);
  const pid_t worker = getpid();
  while (const std::optional<json> request = channel.receive()) {
    json answer;
    if (const auto run = decode<protocol::RunCase>(*request)) {
      answer = encode(protocol::CaseResult{runner.run(*run)});
    } else if (const auto loading = decode<protocol::Load>(*request)) {
      answer = load(backend, *loading);
    } else if (decode<protocol::Kernels>(*request)) {
      answer = encode(protocol::Kernels{known_overloads(runtime.cuda_kernels())});
    } else if (decode<protocol::Script>(*request)) {
      answer = encode(protocol::Script{runtime.run_script(given_program())});
    } else if (decode<protocol::Health>(*request)) {
      publish_step("checking that the device still works");
      answer = encode(protocol::Health{backend.is_healthy()});
    } else if (const auto quit = decode<protocol::Quit>(*request)) {
      publish_step("exiting");
      channel.send(*request);
      return quit->orderly;
    } else {
      throw HarnessError("unknown request " + one_line(dump_json(*request)));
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
