#include "harness/supervisor/worker.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "harness/base/text.h"
#include "harness/protocol/answers.h"
#include "harness/supervisor/diagnosis/load_diagnosis.h"

namespace conform {
namespace {

using nlohmann::json;

StartFailed refusal_in(const protocol::Failed& answer, ChildProcess& process) {
  return {.kind = answer.bad_input ? StartFailed::Kind::bad_input : StartFailed::Kind::refused,
          .failure = {.cause = answer.cause,
                      .next_step = answer.next_step,
                      .evidence = {.stack = answer.stack, .output = printable(process.pipes().output())}}};
}

StartFailed loss_during(const std::string& phase, const ProcessLost& lost, std::string next_step) {
  return {.kind = lost.outcome == Outcome::timeout ? StartFailed::Kind::hung : StartFailed::Kind::died,
          .failure = {.cause = "the worker " + lost.what + " while " + phase,
                      .next_step = std::move(next_step),
                      .evidence = lost.evidence}};
}

bool is_initialized(WorkerKind kind) { return kind == WorkerKind::shared || kind == WorkerKind::fresh; }

}  // namespace

Launch launch_for(const WorkerOptions& options) {
  Launch launch{.command = options.launcher, .core_dumps = !options.launcher.empty()};
  launch.command.insert(launch.command.end(), options.host.begin(), options.host.end());

  std::map<std::string, std::string> variables = options.environment;
  // An installed backend would take the one PrivateUse1 slot, and in the warm parent it would be forked.
  variables["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0";
  variables["OPENREG_CONFORM_IMPORT_FIRST"] = join(options.import_first, ",");
  variables["OPENREG_CONFORM_PRELOAD"] = join(options.preload, ",");
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  for (const auto& [key, value] : variables) {
    launch.environment.push_back(join({key, value}, "="));
  }
  return launch;
}

double Worker::seconds_allowed(const Case& definition) const {
  const double seconds = deadlines_.each_case * definition.timeout_scale;
  // Any other case does the rest of the loading itself.
  return is_initialized(definition.worker) ? seconds : std::max(seconds, deadlines_.load);
}

Result Worker::run(const PlannedCase& planned, const CaseRequest& request) {
  begin(planned, request);
  return finish(planned);
}

void Worker::begin(const PlannedCase& planned, const CaseRequest& request) {
  const Case& definition = *planned.definition;
  json parameters = definition.parameters;
  parameters.update(request.more_parameters);
  process_->pipes().forget_traces();
  if (request.search.has_program) {
    process_->pipes().give_program(request.program);
  }
  process_->send(protocol::RunCase{.id = definition.id,
                                   .probe = definition.probe.name,
                                   .python_file = definition.probe.python_file,
                                   .parameters = std::move(parameters),
                                   .provides = !definition.provides.empty(),
                                   .capabilities = request.capabilities,
                                   .search = request.search,
                                   .traces = request.traces});
}

Result Worker::finish(const PlannedCase& planned) {
  const auto answer = process_->receive<protocol::CaseResult>(seconds_allowed(*planned.definition));
  std::optional<Result> result = result_in(answer, planned);
  if (!result) {
    process_->reject(dump_json(protocol::encode(answer)));
  }
  if (is_fault(result->outcome) || result->outcome == Outcome::error) {
    result->evidence.output = printable(process_->pipes().output());
  }
  history_.push_back(planned.definition);
  return std::move(*result);
}

bool Worker::passes(const std::string& script) {
  process_->pipes().forget_traces();
  process_->pipes().give_program(script);
  process_->send(protocol::Script());
  return process_->receive<protocol::Script>(deadlines_.load + deadlines_.each_case).status == 0;
}

KnownOverloads Worker::kernels() {
  process_->pipes().forget_traces();
  process_->send(protocol::Kernels());
  return process_->receive<protocol::Kernels>(deadlines_.start);
}

bool Worker::healthy() {
  try {
    process_->send(protocol::Health());
    return process_->receive<protocol::Health>(deadlines_.health).ok;
  } catch (const ProcessLost&) {
    return false;
  }
}

std::optional<ProcessLost> Worker::quit(bool orderly) {
  ask_to_quit(orderly);
  return await_exit();
}

void Worker::ask_to_quit(bool orderly) {
  process_->pipes().forget_traces();
  process_->send(protocol::Quit{orderly});
}

std::optional<ProcessLost> Worker::await_exit() {
  try {
    process_->receive<protocol::Quit>(deadlines_.shutdown);
    process_->await_clean_exit(deadlines_.shutdown);
    return std::nullopt;
  } catch (const ProcessLost& lost) {
    return lost;
  }
}

WorkerFactory::WorkerFactory(EventLoop& loop, const WorkerOptions& options)
    : loop_(loop), options_(options), launch_(launch_for(options)) {}

std::unique_ptr<Worker> WorkerFactory::start(WorkerKind kind) {
  if (options_.unfit) {
    throw StartFailed{.kind = StartFailed::Kind::refused, .failure = *options_.unfit};
  }
  std::unique_ptr<ChildProcess> process;
  try {
    const bool forks = options_.fork && options_.launcher.empty() && options_.import_first.empty();
    process = forks ? fork_worker() : spawn("worker");
  } catch (const ProcessLost& lost) {
    throw loss_during(
        "starting, before the backend was loaded", lost,
        "Check that this command can start and load PyTorch: " + shell_command(launch_.command));
  }
  process->send(protocol::Configure{.backend = options_.backend,
                                    .seed = options_.seed,
                                    .tolerances = options_.tolerances,
                                    .arithmetic = options_.arithmetic,
                                    .refusals = options_.refusals});
  if (kind != WorkerKind::unloaded) {
    try {
      load(*process, is_initialized(kind));
    } catch (const ProcessLost& lost) {
      throw loss_during("loading the backend", lost,
                        "Look at the backend's static initialisers, import and device initialisation. Try "
                        "--no-fork if its driver cannot start in a forked process, and a longer --timeout if "
                        "it is slow.");
    }
  }
  return std::make_unique<Worker>(std::move(process), options_.deadlines);
}

std::unique_ptr<ChildProcess> WorkerFactory::spawn(const std::string& mode) {
  auto process = std::make_unique<ChildProcess>(loop_);
  process->spawn(launch_, mode, !options_.launcher.empty());
  greet(*process);
  return process;
}

std::unique_ptr<ChildProcess> WorkerFactory::fork_worker() {
  if (parent_) {
    try {
      return fork_from_parent();
    } catch (const ProcessLost&) {
      // The parent never held the backend, so its loss says nothing of the backend.
      parent_.reset();
    }
  }
  parent_ = spawn("parent");
  return fork_from_parent();
}

std::unique_ptr<ChildProcess> WorkerFactory::fork_from_parent() {
  // The factory holds a parent only while it is known to answer.
  std::unique_ptr<ChildProcess> parent = std::move(parent_);
  auto process = std::make_unique<ChildProcess>(loop_);
  parent->send(protocol::Fork{process->pipes().folder()});
  const auto answer = parent->receive<protocol::Forked>(options_.deadlines.start);
  const auto pid = static_cast<pid_t>(answer.pid);
  if (!is_child(pid)) {
    parent->reject(dump_json(protocol::encode(answer)));
  }
  parent_ = std::move(parent);
  process->adopt(pid);
  greet(*process);
  return process;
}

void WorkerFactory::greet(ChildProcess& process) {
  try {
    const auto hello = process.receive<protocol::Hello>(options_.deadlines.start, /*may_fail=*/true);
    host_info_ = hello.host;
    process.note_own_id(static_cast<pid_t>(hello.pid));
  } catch (const protocol::Failed& answer) {
    throw refusal_in(answer, process);
  }
}

void WorkerFactory::load(ChildProcess& process, bool initialize) {
  process.send(protocol::Load{.initialize = initialize, .files = !backend_files_});
  try {
    const auto loaded = process.receive<protocol::Loaded>(options_.deadlines.load, /*may_fail=*/true);
    backend_info_ = loaded.backend;
    if (!backend_files_) {
      backend_files_ = options_.backend.libraries;
      backend_files_->insert(backend_files_->end(), loaded.files.begin(), loaded.files.end());
      backend_files_->insert(backend_files_->end(), options_.backend_files.begin(),
                             options_.backend_files.end());
    }
  } catch (const protocol::Failed& answer) {
    StartFailed failed = refusal_in(answer, process);
    explain_loader_error(failed.failure, answer.library, host_info_);
    throw failed;
  }
}

}  // namespace conform
