#pragma once

#include <elf.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace conform {

/// A file mapped for reading as ELF, without loading it. Any file will do: what is not there comes back
/// empty.
class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  std::string_view bytes() const { return bytes_; }

  /// Present when the file starts as ELF does. Past `e_machine` it is only meaningful for a 64-bit file.
  std::optional<Elf64_Ehdr> header() const;
  /// Whether the file ends before a part that the loader would map.
  bool truncated() const;
  /// Whether it is a position-independent program, which has a library's type.
  bool is_program() const;
  /// The entries of RUNPATH and RPATH, with $ORIGIN replaced.
  std::vector<std::filesystem::path> search_folders() const;
  /// Whether it has the full symbol table, and not only the exported names.
  bool has_symbols() const;

 private:
  template <typename Record>
  std::vector<Record> records(uint64_t offset, uint64_t count) const;
  std::vector<Elf64_Phdr> segments() const;
  std::vector<Elf64_Shdr> sections() const;
  std::string string_at(const Elf64_Shdr& table, uint64_t offset) const;

  std::filesystem::path path_;
  std::string_view bytes_;
};

}  // namespace conform
