#include "reference_backend/integration/profiler_plugin.h"

#ifdef USE_KINETO

#include <libkineto.h>
#include <output_base.h>
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#include <unistd.h>

#include "reference_backend/integration/parts.h"
#include "reference_backend/runtime/trace.h"

namespace openreg::reference {
namespace {

using libkineto::ActivityType;
using ActivityTypes = std::set<ActivityType>;

class Session : public libkineto::IActivityProfilerSession {
 public:
  void start() override { runtime::start_tracing(); }
  void stop() override { activities_ = installed().stop_tracing(); }
  void pushCorrelationId(uint64_t id) override { runtime::push_correlation(id); }
  void popCorrelationId() override { runtime::pop_correlation(); }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](int32_t /*id*/) { return nullptr; }, 0, 0);
  }

  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find_operator,
                    int64_t start, int64_t /*end*/) override {
    std::set<std::pair<int, int>> streams;
    for (const runtime::Activity& activity : activities_) {
      log(logger, activity, find_operator(static_cast<int32_t>(activity.correlation)));
      streams.emplace(activity.stream.device, activity.stream.id);
    }
    for (const auto& [device, stream] : streams) {
      logger.handleDeviceInfo({device, device, "openreg", "openreg:" + std::to_string(device)}, start);
      logger.handleResourceInfo({stream, stream, device, "stream " + std::to_string(stream)}, start);
    }
  }

  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override { return std::move(buffer_); }

  // These can name one device only, so processTrace names them all.
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }
  std::vector<std::string> errors() override { return {}; }

 private:
  /// The launch on its thread and the work on its stream, joined by an arrow.
  void log(libkineto::ActivityLogger& logger, const runtime::Activity& activity,
           const libkineto::ITraceActivity* cause) {
    const int32_t id = ++launches_;
    const auto add = [&](ActivityType type, const char* name) -> libkineto::GenericTraceActivity& {
      buffer_->emplace_activity(buffer_->span, type, name);
      libkineto::GenericTraceActivity& added = *buffer_->activities.back();
      added.id = id;
      added.linked = cause;
      added.flow.id = id;
      added.flow.type = libkineto::kLinkAsyncCpuGpu;
      return added;
    };
    libkineto::GenericTraceActivity& launch = add(ActivityType::PRIVATEUSE1_RUNTIME, "openreg launch");
    launch.startTime = launch.endTime = activity.launched;
    launch.device = getpid();
    launch.resource = launch.threadId = activity.thread;
    launch.flow.start = 1;
    launch.log(logger);

    libkineto::GenericTraceActivity& work = activity.kind == runtime::TaskKind::copy
                                                ? add(ActivityType::GPU_MEMCPY, "openreg copy")
                                                : add(ActivityType::CONCURRENT_KERNEL, "openreg kernel");
    work.startTime = activity.started;
    work.endTime = activity.ended;
    work.device = activity.stream.device;
    work.resource = activity.stream.id;
    work.log(logger);
  }

  std::vector<runtime::Activity> activities_;
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ = std::make_unique<libkineto::CpuTraceBuffer>();
  int32_t launches_ = 0;
};

class Plugin : public libkineto::IActivityProfiler {
 public:
  const std::string& name() const override { return name_; }
  const ActivityTypes& availableActivities() const override { return types_; }

  /// Kineto asks for every trace, also one of the CPU alone.
  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      const ActivityTypes& wanted, const libkineto::Config& /*config*/) override {
    return wanted.contains(ActivityType::PRIVATEUSE1_RUNTIME) ? std::make_unique<Session>() : nullptr;
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(int64_t /*start*/, int64_t /*duration*/,
                                                                 const ActivityTypes& wanted,
                                                                 const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::string name_ = "openreg";
  ActivityTypes types_ = {ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY,
                          ActivityType::PRIVATEUSE1_RUNTIME};
};

}  // namespace

void register_profiler_plugin() {
  const torch::profiler::impl::RegisterPrivateUse1Profiler<Plugin> registrar;
}

}  // namespace openreg::reference

#else

void openreg::reference::register_profiler_plugin() {}

#endif
