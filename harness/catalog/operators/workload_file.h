#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

/// A program's operator calls, as data. docs/reference/files.md describes the file.
namespace conform {

inline constexpr int kRecordingFormat = 1;
inline constexpr const char* kRecordingExtension = ".workload";

/// While a program runs, its recorder keeps two files in a folder, so that a crash loses nothing. The log has
/// each new call: its length as a uint32, then MessagePack of {"operator": name, "call": record or null}.
/// With "widens", it takes the place of the call of that number, whose values had a smaller range.
/// The counts are a CallCounts for each call of the log.
inline constexpr const char* kCallLog = "calls";
inline constexpr const char* kCallCounts = "counts";
inline constexpr size_t kMostDistinctCalls = size_t{1} << 16U;

struct CallCounts {
  int64_t uses = 0;
  int64_t merged = 0;    ///< Those of them that had other lengths.
  int64_t position = 0;  ///< Of its first use, on a clock that ticks with each call and backward step.
  int64_t gradient_position = 0;  ///< Of the first backward step through it. Zero for none.
};

struct Recording {
  struct Calls {
    size_t offset = 0;  ///< Of their MessagePack list.
    size_t length = 0;
    int64_t uses = 0;  ///< Those that data could not hold are among them.
    bool has_gradients = false;
  };

  std::filesystem::path file;
  std::string name;
  std::map<std::string, Calls> operators;

  int64_t uses() const;
};

/// Whether it can be a part of an id.
bool is_workload_name(const std::string& name);

/// Makes `name`.workload in `out` from a recorder's folder; with no call, it makes nothing. Throws
/// HarnessError.
Recording finish_recording(const std::filesystem::path& folder, const std::filesystem::path& out,
                           const std::string& name);

/// Its name is the file's. Throws InputError.
Recording read_recording(const std::filesystem::path& file);

}  // namespace conform
