#include "harness/supervisor/diagnosis/load_diagnosis.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/supervisor/diagnosis/elf_file.h"
#include "harness/supervisor/diagnosis/library_version.h"
#include "harness/supervisor/diagnosis/stack.h"

namespace conform {
namespace {

namespace fs = std::filesystem;

std::string architecture(const Elf64_Ehdr& header) {
  const std::string width = header.e_ident[EI_CLASS] == ELFCLASS64 ? "64-bit " : "32-bit ";
  switch (header.e_machine) {
    case EM_X86_64:
      return width + "x86-64";
    case EM_386:
      return width + "x86";
    case EM_AARCH64:
      return width + "AArch64";
    case EM_ARM:
      return width + "Arm";
    case EM_PPC64:
      return width + "POWER";
    case EM_RISCV:
      return width + "RISC-V";
    default:
      return width + "ELF machine " + std::to_string(header.e_machine);
  }
}

/// The loader's errors read "FILE: WORDS", perhaps inside a longer text.
struct LoaderError {
  std::string file;
  std::string rest;  ///< What follows the words on their line.
};

std::optional<LoaderError> find_error(const std::string& text, std::string_view words) {
  const size_t found = text.find(words);
  if (found == std::string::npos) {
    return std::nullopt;
  }
  std::string file = text.substr(0, found);
  for (const std::string_view boundary : {"\n", ": "}) {
    if (const size_t start = file.rfind(boundary); start != std::string::npos) {
      file.erase(0, start + boundary.size());
    }
  }
  const size_t rest = found + words.size();
  return LoaderError{file, text.substr(rest, text.find('\n', rest) - rest)};
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

/// Judges by the outermost namespace: a vendor's own function may well take an at::Tensor.
bool is_torch_symbol(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) {
    return starts_with_any(symbol, {"aoti_torch_", "torch_"});
  }
  symbol.remove_prefix(std::min(symbol.size(), symbol.find_first_of("123456789")));
  return starts_with_any(symbol, {"3c10", "4c10d", "2at", "5torch", "6caffe2"});
}

bool is_python_symbol(const std::string& symbol) {
  return starts_with_any(symbol, {"Py", "_Py"}) || starts_with_any(demangle(symbol), {"THP", "pybind11::"});
}

std::string built_for(const fs::path& library, const std::string& running) {
  const std::vector<VersionClue> clues = torch_version_clues(library);
  const std::string release = running.substr(0, running.find_first_not_of("0123456789."));
  for (const VersionClue& clue : clues) {
    if (!(release + '.').starts_with(clue.version + '.')) {
      return "it was built for PyTorch " + clue.version + ", according to " + clue.source;
    }
  }
  if (clues.empty()) {
    return "the library does not record which version it was built for";
  }
  return "the library records no other version (" + clues.front().source + " gives " + clues.front().version +
         "), so that PyTorch was replaced since, or is a different build";
}

void explain_missing_python(LoadFailure& failure, const std::string& file, const std::string& needed) {
  failure.cause = file + " needs " + needed + ", which is part of Python, and this worker has no Python";
  failure.next_step = "Run without --no-python, or pass a library that does not hold the Python bindings.";
}

void explain_symbol(LoadFailure& failure, const LoaderError& error, const RuntimeInfo& host) {
  const std::string symbol = error.rest.substr(0, error.rest.find_first_of(" ,'\")"));
  const std::string name = demangle(symbol);
  const std::string both = name == symbol ? symbol : name + " (" + symbol + ")";
  if (is_python_symbol(symbol) && host.python_version.empty()) {
    explain_missing_python(failure, error.file, both);
  } else if (starts_with_any(symbol, {"Py", "_Py"})) {
    failure.cause =
        error.file + " needs " + both + ", which Python " + host.python_version + " does not have";
    failure.next_step = "Rebuild it for this Python, or name the one that it was built for with --python.";
  } else if (is_torch_symbol(symbol) || is_python_symbol(symbol)) {
    failure.cause = error.file + " was built for another PyTorch: it needs the undefined symbol " + both +
                    ". This is PyTorch " + host.torch_version + "; " +
                    built_for(error.file, host.torch_version);
    failure.next_step = "Rebuild the backend against PyTorch " + host.torch_version +
                        ", or run a build of openreg-conform for the backend's PyTorch.";
    // Only the old ABI's string demangles to this.
    if (name.find("std::string") != std::string::npos) {
      failure.evidence.hint = "the symbol comes from a build with _GLIBCXX_USE_CXX11_ABI=0";
    }
  } else {
    failure.cause = error.file + " needs the undefined symbol " + both + ", which no loaded library defines";
    failure.next_step =
        "Link it to the library that defines the symbol, or name that one first with another "
        "--backend.";
  }
}

void explain_dependency(LoadFailure& failure, const std::string& needer, const std::string& missing,
                        const RuntimeInfo& host) {
  if (host.python_version.empty() && starts_with_any(missing, {"libpython", "libtorch_python"})) {
    explain_missing_python(failure, needer, missing);
    return;
  }
  failure.cause = needer + " needs " + missing + ", which the dynamic loader cannot find";
  failure.next_step =
      "Install it, or add its folder with --env LD_LIBRARY_PATH=DIR. ldd lists all that a "
      "library needs.";
}

}  // namespace

void require_shared_library(const fs::path& path) {
  const auto refuse = [&](const std::string& cause, const std::string& next_step) {
    throw InputError("the backend " + path.string() + " " + cause + "\n" + next_step);
  };
  if (access(path.c_str(), R_OK) != 0) {
    const int reason = errno;
    refuse(reason == ENOENT ? "does not exist" : std::string("cannot be read: ") + std::strerror(reason),
           "Check the path, and that the backend has been built.");
  }
  if (fs::is_directory(path)) {
    refuse("is a folder",
           "Name the .so file in it. For a Python package, give its name, with its parent folder on "
           "PYTHONPATH.");
  }
  const ElfFile file(path);
  const std::optional<Elf64_Ehdr> header = file.header();
  const std::string name_a_library =
      "Name the .so file that the backend's build makes, or its Python module.";
  if (!header) {
    refuse("is not a shared library: it is no ELF file", name_a_library);
  }
  const std::optional<Elf64_Ehdr> own = ElfFile("/proc/self/exe").header();
  if (own && architecture(*header) != architecture(*own)) {
    refuse("is for another architecture: " + architecture(*header) + ", and this machine is " +
               architecture(*own),
           "Build it for this machine, or run the check on one that it was built for.");
  }
  if (header->e_type != ET_DYN || file.is_program()) {
    refuse("is not a shared library: it is a program or an object file", name_a_library);
  }
  if (file.truncated()) {
    refuse("is not a whole shared library: the file ends early", "Build or copy it again.");
  }
}

void explain_loader_error(LoadFailure& failure, const std::string& library, const RuntimeInfo& host) {
  // PyTorch wraps the loader's error in one of its own, so the words may be only in the traceback.
  const std::string text = failure.cause + '\n' + failure.evidence.stack;
  if (const auto symbol = find_error(text, ": undefined symbol: ")) {
    explain_symbol(failure, *symbol, host);
  } else if (const auto dependency = find_error(text, ": cannot open shared object file")) {
    explain_dependency(failure, library.empty() ? "the backend" : library, dependency->file, host);
  } else if (find_error(text, ": version `")) {
    failure.next_step =
        "It was built against a newer system library than the worker has loaded. Rebuild it "
        "with this environment's compiler, or update that library.";
  } else if (failure.next_step.empty()) {
    failure.next_step = "Check the library and its dependencies with ldd -r.";
  }
  failure.cause = printable(failure.cause);
}

}  // namespace conform
