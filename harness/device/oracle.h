#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace conform {

/// What the CPU's results depend on, as it is before a backend is loaded.
class Oracle {
 public:
  Oracle();

  /// Notes what has changed since, and puts the global settings back.
  void review();

  /// The overloads whose calls on the CPU now reach another kernel.
  const std::set<std::string>& replaced_kernels() const { return replaced_kernels_; }
  /// Each as "the default dtype".
  const std::set<std::string>& changed_settings() const { return changed_settings_; }

 private:
  struct Kernel {
    c10::OperatorHandle op;
    std::string origin;
  };
  struct Setting {
    const char* name;
    /// Says whether it had changed.
    std::function<bool()> restore;
  };

  template <typename Get, typename Set>
  void keep(const char* name, Get get, Set set);

  std::vector<Kernel> kernels_;
  std::vector<Setting> settings_;
  std::set<std::string> replaced_kernels_;
  std::set<std::string> changed_settings_;
};

}  // namespace conform
