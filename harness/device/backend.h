#pragma once

#include <c10/core/Device.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/device/device.h"
#include "harness/device/runtime.h"
#include "harness/protocol/backend_source.h"
#include "harness/results/backend_info.h"

namespace conform {

class Oracle;

/// The backend under test, in this process.
class Backend {
 public:
  Backend(Runtime& runtime, BackendSource source) : runtime_(runtime), source_(std::move(source)) {
    choose_device_type(source_.device_type);
  }

  /// Loads it and supplies what a bare library lacks, without touching a device. Throws LoadError.
  void load();
  /// Does what a program's first use would, and counts the devices. Throws LoadError.
  void initialize();
  /// Both, or the first alone, with whatever they change for the CPU noted in `oracle`.
  void load_guarded(bool initializes, const std::function<void()>& after_loading);

  /// Whether the device still carries data there and back. Some drop all work after an error.
  bool is_healthy() const;
  /// Null unless it was loaded by `load_guarded`.
  const Oracle* oracle() const { return oracle_.get(); }
  bool is_initialized() const { return initialized_; }
  const BackendInfo& info() const { return info_; }
  const BackendSource& source() const { return source_; }
  Runtime& runtime() const { return runtime_; }

  /// The first device that cases may use. Asks the backend nothing.
  c10::Device first_device() const;
  /// All the devices that cases may use.
  std::vector<c10::Device> devices() const;

 private:
  void call_init();
  void name_device();
  void require_guard();

  Runtime& runtime_;
  BackendSource source_;
  BackendInfo info_;
  std::shared_ptr<Oracle> oracle_;
  bool initialized_ = false;
};

}  // namespace conform
