#include "harness/supervisor/diagnosis/stack.h"

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <sstream>

#include "harness/base/text.h"
#include "harness/protocol/protocol.h"
#include "harness/supervisor/diagnosis/elf_file.h"
#include "harness/supervisor/process/processes.h"

namespace conform {
namespace {

constexpr size_t kFramesInARow = 24;
constexpr size_t kMostLines = 100;
constexpr size_t kMostInlined = 3;
constexpr std::chrono::seconds kLongestLookUp{10};
constexpr size_t kLongestName = 160;
constexpr size_t kLongestSymbol = 4096;

struct NativeFrame {
  std::filesystem::path file;
  std::string address;
  std::string symbol;
};

std::optional<NativeFrame> parse_native_frame(const std::string& line) {
  const std::vector<std::string> parts = split(line, '\t');
  if (parts.size() != 4 || parts[0] != protocol::kNativeFrame) {
    return std::nullopt;
  }
  return NativeFrame{parts[1], "0x" + parts[2], parts[3]};
}

/// From binutils' addr2line, where that is installed: a function and then a "file:line", for the function at
/// the address and each that it was inlined into.
std::vector<std::string> look_up(const NativeFrame& frame) {
  static std::map<std::pair<std::filesystem::path, std::string>, std::vector<std::string>> known;
  static std::set<std::filesystem::path> unreadable;
  // PyTorch's own take seconds to read, and a stripped file would give the nearest exported name.
  const std::string name = frame.file.filename();
  if (name == "libtorch_cpu.so" || name == "libtorch_cuda.so" || name == "libtorch_python.so" ||
      unreadable.contains(frame.file) || !ElfFile(frame.file).has_symbols()) {
    return {};
  }
  const auto [entry, is_new] = known.try_emplace({frame.file, frame.address});
  if (is_new) {
    const std::string output = output_of({"addr2line", "--functions", "--inlines", "--basenames",
                                          "--exe=" + frame.file.string(), frame.address},
                                         kLongestLookUp);
    entry->second = split(output, '\n');
    if (output.empty()) {
      unreadable.insert(frame.file);
    }
  }
  return entry->second;
}

/// A long name without its template arguments, which would push the function's own name off the line.
std::string abridged(const std::string& name) {
  if (name.size() <= kLongestName) {
    return name;
  }
  std::string brief;
  int depth = 0;
  for (const char character : name) {
    if (character == '<' && (depth > 0 || !(brief.ends_with("operator") || brief.ends_with("operator<")))) {
      brief += ++depth == 1 ? "<...>" : "";
    } else if (character == '>' && depth > 0) {
      --depth;
    } else if (depth == 0) {
      brief += character;
    }
  }
  return brief;
}

/// Whether this frame, and so all below it, is the harness calling the backend. The step says that better.
bool is_the_harness(const NativeFrame& frame) {
  return frame.file.filename().string().starts_with("libopenreg_conform_");
}

std::string describe(const NativeFrame& frame) {
  const std::string file = one_line(frame.file.filename().string());
  const auto named = [](const std::string& symbol) {
    return "  " + one_line(abridged(demangle(symbol)), kLongestName);
  };
  const std::vector<std::string> found = look_up(frame);
  std::vector<std::string> lines;
  for (size_t index = 0; index + 1 < found.size() && found[index] != "??" && lines.size() < kMostInlined;
       index += 2) {
    const std::string& place = found[index + 1];
    const bool has_line = !place.ends_with(":?") && !place.ends_with(":0");
    lines.push_back(named(found[index]) + " (" +
                    (has_line ? one_line(place.substr(0, place.find(" ("))) + ", " : "") + file + ")");
  }
  if (!lines.empty()) {
    return join(lines, "\n");
  }
  return frame.symbol.empty() ? "  " + file + "+" + one_line(frame.address)
                              : named(frame.symbol) + " (" + file + ")";
}

/// Drops what comes before the package in a line of Python's faulthandler.
std::string shorten_python_path(std::string line) {
  const size_t quote = line.find("File \"");
  if (quote == std::string::npos) {
    return line;
  }
  const size_t start = line.find('"', quote) + 1;
  for (const std::string_view root : {"/site-packages/", "/dist-packages/", "/openreg-conform/python/"}) {
    if (const size_t found = line.rfind(root); found != std::string::npos && found >= start) {
      return line.erase(start, found + root.size() - start);
    }
  }
  return line;
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z") || symbol.size() > kLongestSymbol) {
    return symbol;
  }
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

std::string readable_stack(const std::string& raw) {
  std::vector<std::string> lines;
  size_t frames_in_a_row = 0;
  bool in_native_frames = false;
  std::istringstream input(raw);
  for (std::string line; lines.size() < kMostLines && std::getline(input, line);) {
    if (line.empty() || line.starts_with("Extension modules:") ||
        line.find("/openreg_conform/host.py\"") != std::string::npos) {
      continue;
    }
    const std::optional<NativeFrame> native = parse_native_frame(line);
    const bool is_frame = native || line.starts_with("  ");
    if (!is_frame || (native && !in_native_frames)) {
      frames_in_a_row = 0;
    }
    in_native_frames = native.has_value();
    // Each stack is cut by itself, so that a deep native one leaves room for Python's.
    frames_in_a_row += is_frame ? 1 : 0;
    if (frames_in_a_row == kFramesInARow + 1) {
      lines.emplace_back("  [...]");
    } else if (frames_in_a_row <= kFramesInARow && !native) {
      lines.push_back((is_frame ? "  " : "") + one_line(shorten_python_path(line)));
    } else if (frames_in_a_row <= kFramesInARow) {
      lines.push_back(describe(*native));
      if (is_the_harness(*native)) {
        frames_in_a_row = kFramesInARow + 1;
      }
    }
  }
  return join(lines, "\n");
}

}  // namespace conform
