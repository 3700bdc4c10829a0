#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

/// Records the calls of a running program, in every thread, into the files that workload_file.h describes.
///
/// It sees each call above autograd, and only the outermost: `lstm` whole, and none of the CPU's choices
/// inside it. For the same reason it leaves out what PyTorch's own backward nodes call, and notes instead
/// that the forward call's gradient was taken. One recording at a time.
namespace conform {

struct CallOrigin {
  std::string module;
  std::string source;
};

/// Asked about each new call, in the thread that makes it. Nothing means that a device would not get the
/// call.
using FindOrigin = std::function<std::optional<CallOrigin>()>;

/// Throws HarnessError.
void start_recording(const std::filesystem::path& folder, bool keep_values, FindOrigin find_origin);
/// Returns what went wrong meanwhile, if anything did. It may be called in a forked child.
std::string stop_recording();

}  // namespace conform
