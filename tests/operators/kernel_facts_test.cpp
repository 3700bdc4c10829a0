#include "harness/operators/execute/kernel_facts.h"

#include <set>

#include "tests/operators/fake_device.h"

namespace conform::testing {
namespace {

TEST_CASE("nothing is kept for the events of a backward pass that are no operator's call") {
  // All live at once, so that each name has an address of its own.
  std::vector<std::unique_ptr<at::RecordFunction>> events;
  std::set<const KernelFacts*> kept;
  for (int step = 0; step < 10; ++step) {
    at::RecordFunction& event = *events.emplace_back(std::make_unique<at::RecordFunction>());
    event.before(std::string("autograd::engine::evaluate_function: MmBackward0"));
    kept.insert(&facts_of(event));
  }
  REQUIRE(kept.size() == 1);
  CHECK((*kept.begin())->name.empty());
}

}  // namespace
}  // namespace conform::testing
