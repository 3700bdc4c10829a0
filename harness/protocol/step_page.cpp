#include "harness/protocol/step_page.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "harness/base/posix.h"
#include "harness/protocol/protocol.h"

namespace conform {
namespace {

protocol::StepPage* step_page = nullptr;

}  // namespace

void map_step_page(const std::filesystem::path& folder) {
  const Descriptor file = Descriptor::open(folder / protocol::kStep, O_RDWR);
  void* page = mmap(nullptr, sizeof(protocol::StepPage), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (page == MAP_FAILED) {
    throw_system_error("cannot map the step page in " + folder.string());
  }
  step_page = static_cast<protocol::StepPage*>(page);
}

void publish_step(std::string_view label) {
  if (step_page != nullptr) {
    const size_t length = label.copy(step_page->label, sizeof(step_page->label) - 1);
    step_page->label[length] = '\0';
  }
}

}  // namespace conform
