#include "harness/supervisor/diagnosis/stack.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <sstream>

#include "harness/base/text.h"
#include "harness/supervisor/diagnosis/elf_file.h"

namespace conform {
namespace {

constexpr size_t kFramesInARow = 24;
constexpr size_t kMostLines = 100;
constexpr size_t kLongestName = 160;
constexpr size_t kLongestSymbol = 4096;

/// A line of backtrace_symbols_fd: `FILE(SYMBOL+0xOFFSET) [0xADDRESS]`, where the symbol may be missing.
struct NativeFrame {
  std::filesystem::path file;
  std::string symbol;
  std::string offset;
};

std::optional<NativeFrame> parse_native_frame(const std::string& line) {
  const size_t open = line.rfind('(');
  const size_t plus = line.rfind('+');
  const size_t close = line.rfind(')');
  if (!line.ends_with(']') || close == std::string::npos || open >= plus || plus >= close) {
    return std::nullopt;
  }
  return NativeFrame{.file = line.substr(0, open),
                     .symbol = line.substr(open + 1, plus - open - 1),
                     .offset = line.substr(plus, close - plus)};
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
  std::string place = frame.file.filename().string();
  std::string symbol = frame.symbol;
  if (symbol.empty()) {
    // The worker can name only exported functions, and a backend's kernels seldom are.
    symbol = ElfFile(frame.file).function_at(std::strtoull(frame.offset.c_str(), nullptr, 16));
    place += frame.offset;
  }
  if (symbol.empty()) {
    return "  " + one_line(place);
  }
  return "  " + one_line(abridged(demangle(symbol)), kLongestName) + " (" + one_line(place) + ")";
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
    const bool is_frame = native || line.starts_with("  ") || line.starts_with("[0x");
    if (!is_frame || (native && !in_native_frames)) {
      frames_in_a_row = 0;
    }
    in_native_frames = native || line.starts_with("[0x");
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
