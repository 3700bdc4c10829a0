#include "harness/supervisor/diagnosis/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "harness/base/posix.h"

namespace conform {

ElfFile::ElfFile(const std::filesystem::path& path) : path_(path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return;
  }
  const auto size = static_cast<size_t>(status.st_size);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start != MAP_FAILED) {
    bytes_ = {static_cast<const char*>(start), size};
  }
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) {
    munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }
}

template <typename Record>
std::vector<Record> ElfFile::records(uint64_t offset, uint64_t count) const {
  if (count == 0 || offset > bytes_.size() || count > (bytes_.size() - offset) / sizeof(Record)) {
    return {};
  }
  std::vector<Record> found(count);
  std::memcpy(found.data(), bytes_.data() + offset, count * sizeof(Record));
  return found;
}

std::optional<Elf64_Ehdr> ElfFile::header() const {
  const auto found = records<Elf64_Ehdr>(0, 1);
  if (found.empty() || !bytes_.starts_with(ELFMAG)) {
    return std::nullopt;
  }
  return found.front();
}

std::vector<Elf64_Phdr> ElfFile::segments() const {
  const Elf64_Ehdr start = header().value_or(Elf64_Ehdr{});
  return records<Elf64_Phdr>(start.e_phoff, start.e_phnum);
}

std::vector<Elf64_Shdr> ElfFile::sections() const {
  const Elf64_Ehdr start = header().value_or(Elf64_Ehdr{});
  return records<Elf64_Shdr>(start.e_shoff, start.e_shnum);
}

std::string ElfFile::string_at(const Elf64_Shdr& table, uint64_t offset) const {
  if (table.sh_offset > bytes_.size() || offset >= bytes_.size() - table.sh_offset) {
    return "";
  }
  const std::string_view rest = bytes_.substr(table.sh_offset + offset);
  return std::string(rest.substr(0, rest.find('\0')));
}

bool ElfFile::truncated() const {
  const std::vector<Elf64_Phdr> all = segments();
  return all.empty() || std::ranges::any_of(all, [&](const Elf64_Phdr& segment) {
           return segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > bytes_.size();
         });
}

bool ElfFile::is_program() const {
  for (const Elf64_Phdr& segment : segments()) {
    if (segment.p_type != PT_DYNAMIC) {
      continue;
    }
    for (const Elf64_Dyn& entry :
         records<Elf64_Dyn>(segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn))) {
      if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) {
        return true;
      }
    }
  }
  return false;
}

std::vector<std::filesystem::path> ElfFile::search_folders() const {
  const std::vector<Elf64_Shdr> all = sections();
  std::string list;
  for (const Elf64_Shdr& section : all) {
    if (section.sh_type != SHT_DYNAMIC || section.sh_link >= all.size()) {
      continue;
    }
    for (const Elf64_Dyn& entry :
         records<Elf64_Dyn>(section.sh_offset, section.sh_size / sizeof(Elf64_Dyn))) {
      if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
        list += string_at(all[section.sh_link], entry.d_un.d_val) + ':';
      }
    }
  }
  std::vector<std::filesystem::path> folders;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ':');) {
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (entry.starts_with(origin)) {
        entry.replace(0, origin.size(), path_.parent_path().string());
      }
    }
    if (!entry.empty()) {
      folders.emplace_back(entry);
    }
  }
  return folders;
}

bool ElfFile::has_symbols() const {
  return std::ranges::any_of(sections(),
                             [](const Elf64_Shdr& section) { return section.sh_type == SHT_SYMTAB; });
}

}  // namespace conform
