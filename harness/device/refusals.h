#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/device/backend.h"

namespace conform {

/// Knows how this backend says that it lacks an operator or a dtype, when it raises no NotImplementedError.
/// One at a time, and `missing_operator` asks it.
class Refusals {
 public:
  /// `wordings` are the config's.
  Refusals(const Backend& backend, std::vector<std::string> wordings);
  Refusals(const Refusals&) = delete;
  Refusals& operator=(const Refusals&) = delete;
  ~Refusals();

  /// The first time, it calls operators that few backends have, to hear what this one says.
  static bool include(const Raised& raised);

  /// Notes a refusal that was told in another way.
  static void note_use();
  /// Whether any was met since the last call.
  static bool take_use();

 private:
  void learn();
  bool matches(const std::string& message) const;

  const Backend& backend_;
  std::vector<std::string> globs_;
  bool has_learnt_ = false;
};

/// Whether it tells of trouble in the driver or the hardware, which no refusal does.
bool sounds_like_driver_error(const Raised& raised);

}  // namespace conform
