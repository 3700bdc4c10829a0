#include "reference_backend/integration/graph.h"

#if OPENREG_HAS_GRAPHS

#include <atomic>
#include <fstream>

#include "reference_backend/integration/device_pool.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/device.h"

namespace openreg::reference {

Graph::~Graph() {
  if (!runtime::is_in_bad_fork()) {
    leave_pool();
  }
}

// Nothing that another thread does can spoil a capture here, so all modes are alike.
void Graph::capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode /*mode*/) {
  static std::atomic<c10::CaptureId_t> last_pool = 0;
  TORCH_CHECK(!pool_, "openreg: this graph has been captured already; reset it first");
  stream_ = current_stream(device_at(resolve_index(-1)));
  TORCH_CHECK(stream_.id != 0, "openreg: a graph cannot be captured on the default stream");
  capture_ = runtime::begin_capture(stream_);
  pool_ = pool == c10::MempoolId_t() ? c10::MempoolId_t(++last_pool, 0) : pool;
  DevicePool::of(stream_.device).add_graph(capture_, *pool_);
}

void Graph::capture_end() { work_ = runtime::end_capture(current_stream(device_at(stream_.device))); }

void Graph::instantiate() { TORCH_CHECK(work_, "openreg: this graph has not been captured"); }

void Graph::replay() {
  instantiate();
  const runtime::Stream stream = current_stream(device_at(stream_.device));
  for (const runtime::Launcher& launcher : *work_) {
    runtime::launch_or_capture(stream, launcher);
  }
}

void Graph::reset() {
  work_.reset();
  leave_pool();
}

c10::MempoolId_t Graph::pool() const {
  TORCH_CHECK(pool_, "openreg: a graph has no pool before it is captured");
  return *pool_;
}

void Graph::debug_dump(const std::string& path) {
  instantiate();
  std::ofstream(path) << work_->size() << " tasks, captured on " << to_torch(stream_) << '\n';
}

void Graph::leave_pool() {
  if (std::exchange(pool_, std::nullopt)) {
    DevicePool::of(stream_.device).remove_graph(capture_);
  }
}

at::GraphImplInterface* make_graph() { return new Graph; }

void register_graphs() {
  at::GraphImplRegistry()->Register(
      c10::DeviceTypeName(c10::kPrivateUse1, /*lower_case=*/false), [](at::GraphImplArgs /*arguments*/) {
        return std::unique_ptr<at::GraphImplInterface>(installed().make_graph());
      });
}

}  // namespace openreg::reference

#else

at::GraphImplInterface* openreg::reference::make_graph() { return nullptr; }

void openreg::reference::register_graphs() {}

#endif
