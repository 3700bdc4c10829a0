#include "harness/protocol/step_page.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <tuple>

namespace conform {
namespace {

protocol::StepPage* step_page = nullptr;
Descriptor program_file;

constexpr uint64_t kLargestProgram = uint64_t{1} << 28U;

}  // namespace

void map_step_page(const std::filesystem::path& folder) {
  const Descriptor file = Descriptor::open(folder / protocol::kStep, O_RDWR);
  void* page = mmap(nullptr, sizeof(protocol::StepPage), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (page == MAP_FAILED) {
    throw_system_error("cannot map the step page in " + folder.string());
  }
  step_page = static_cast<protocol::StepPage*>(page);
  program_file = Descriptor::open(folder / protocol::kProgram, O_RDWR);
}

void publish_step(std::string_view label) {
  if (step_page != nullptr) {
    const size_t length = label.copy(step_page->label, sizeof(step_page->label) - 1);
    step_page->label[length] = '\0';
    step_page->side = protocol::Side::none;
    step_page->began = std::chrono::steady_clock::now().time_since_epoch().count();
  }
}

void publish_call(protocol::Side side, int64_t program) {
  publish_step(side == protocol::Side::device ? "an operator call on the device"
                                              : "an operator call on the CPU");
  if (step_page != nullptr) {
    step_page->program = program;
    step_page->side = side;
  }
}

void publish_program(std::string_view program) { write_program(program_file, program); }

std::string given_program() { return read_program(program_file); }

void write_program(const Descriptor& file, std::string_view program) {
  uint64_t length = program.size();
  const std::array<iovec, 2> parts{
      {{&length, sizeof length}, {const_cast<char*>(program.data()), program.size()}}};
  // A part of it must not pass for the whole.
  if (pwritev(file.get(), parts.data(), parts.size(), 0) != static_cast<ssize_t>(sizeof length + length)) {
    std::ignore = ftruncate(file.get(), 0);
  }
}

std::string read_program(const Descriptor& file) {
  uint64_t length = 0;
  if (pread(file.get(), &length, sizeof length, 0) != sizeof length || length > kLargestProgram) {
    return "";
  }
  std::string program(length, '\0');
  return pread(file.get(), program.data(), length, sizeof length) == std::ssize(program) ? program : "";
}

}  // namespace conform
