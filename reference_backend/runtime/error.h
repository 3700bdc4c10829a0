#pragma once

#include <stdexcept>
#include <string>

namespace openreg::runtime {

enum class ErrorCode {
  bad_configuration,
  invalid_device,
  invalid_stream,
  invalid_pointer,
  invalid_event,
  invalid_capture,
  not_ready,
  out_of_memory,
  task_failed,
  forked,
};

/// What every runtime call throws. The device stays usable after any of them but `forked`.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message)
      : std::runtime_error("openreg: " + message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace openreg::runtime
