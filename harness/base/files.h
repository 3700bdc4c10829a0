#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <system_error>

namespace conform {

/// Takes a file's text, piece by piece.
using Sink = std::function<void(std::string_view)>;

/// Writes a file and renames it into place when it is whole, with any folder that it lacks.
/// Throws HarnessError, naming the file and the system's reason.
void replace_file(const std::filesystem::path& path, const std::function<void(const Sink&)>& write);
void replace_file(const std::filesystem::path& path, std::string_view text);

/// Throws HarnessError, unless it is gone.
void remove_file(const std::filesystem::path& path);

}  // namespace conform
