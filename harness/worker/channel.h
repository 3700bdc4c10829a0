#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <optional>
#include <string>

namespace conform {

/// A host's end of the pipes to the supervisor. Throws HarnessError when a pipe cannot be used.
class Channel {
 public:
  explicit Channel(const std::filesystem::path& folder);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Blocks for the next request. Nothing means that there will be no more.
  std::optional<nlohmann::json> receive();
  void send(const nlohmann::json& message) const;

 private:
  int requests_;
  int answers_;
  std::string unread_;
};

/// Opens a file that programs started by the backend will not inherit, or throws HarnessError.
int open_private(const std::filesystem::path& path, int flags);

/// Has the kernel kill this process group when the supervisor lets go of the folder's lifeline.
/// Replaces a lifeline inherited through fork.
void hold_lifeline(const std::filesystem::path& folder);

}  // namespace conform
