// Graph capture, behind torch.accelerator.Graph.
//
// PyTorch expects the work of the current stream to be recorded, and not run, between capture_begin and
// capture_end. A replay uses the very addresses of the capture, so what was allocated meanwhile must stay
// apart from all other memory for as long as a graph of that pool lives, even once its tensor is gone. Random
// kernels must draw new numbers at each replay; see random.cpp.
#pragma once

#include "reference_backend/integration/compat.h"
#include "reference_backend/integration/parts.h"

#if OPENREG_HAS_GRAPHS

#include <ATen/core/GraphImplInterface.h>

#include <optional>

#include "reference_backend/runtime/capture.h"

namespace openreg::reference {

class Graph : public at::GraphImplInterface {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override;

  void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode mode) override;
  void capture_end() override;
  void instantiate() override;
  void replay() override;
  void reset() override;
  c10::MempoolId_t pool() const override;
  void enable_debug_mode() override {}
  void debug_dump(const std::string& path) override;

 protected:
  /// Gives up its share of the pool.
  void leave_pool();

  runtime::Stream stream_;
  std::uint64_t capture_ = 0;
  std::optional<c10::MempoolId_t> pool_;
  std::optional<std::vector<runtime::Launcher>> work_;
};

}  // namespace openreg::reference

#endif

namespace openreg::reference {

/// Null before PyTorch 2.12, which has no such interface.
at::GraphImplInterface* make_graph();

/// The registry knows a device by its name, so call this once it has one.
void register_graphs();

}  // namespace openreg::reference
