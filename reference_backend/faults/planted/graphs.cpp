// Faults in graph capture.

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/device_pool.h"
#include "reference_backend/integration/graph.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/host_allocator.h"
#include "reference_backend/integration/launch.h"
#include "reference_backend/integration/random.h"

#if OPENREG_HAS_GRAPHS

#include <ATen/ops/uniform_cpu_dispatch.h>
#include <c10/core/StreamGuard.h>

namespace openreg::faults {
namespace {

template <typename Faulty>
at::GraphImplInterface* make_faulty_graph() {
  return new Faulty;
}

bool is_being_captured(const Tensor& tensor) {
  return runtime::capture_id(current_stream(tensor.device())) != 0;
}

}  // namespace

OPENREG_FAULT(capture_also_runs_the_work) {
  struct Faulty : Graph {
    void capture_end() override {
      Graph::capture_end();
      replay();
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(graph_is_used_up_by_its_replay) {
  struct Faulty : Graph {
    void replay() override {
      Graph::replay();
      work_->clear();
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(replay_uses_the_stream_of_the_capture) {
  struct Faulty : Graph {
    void replay() override {
      const c10::StreamGuard guard(to_torch(stream_));
      Graph::replay();
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(reset_keeps_the_recorded_work) {
  struct Faulty : Graph {
    void reset() override { leave_pool(); }
    void capture_end() override {
      const std::vector<runtime::Launcher> earlier = work_.value_or(std::vector<runtime::Launcher>());
      Graph::capture_end();
      work_->insert(work_->begin(), earlier.begin(), earlier.end());
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(graphs_allocate_from_the_common_cache) {
  struct Faulty : Graph {
    void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode mode) override {
      Graph::capture_begin(pool, mode);
      DevicePool::of(stream_.device).remove_graph(capture_);
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(pool_ends_with_the_graph_that_made_it) {
  struct Faulty : Graph {
    void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode mode) override {
      Graph::capture_begin(pool, mode);
      is_guest = pool != c10::MempoolId_t();
    }
    void capture_end() override {
      Graph::capture_end();
      if (is_guest) {
        DevicePool::of(stream_.device).remove_graph(capture_);
      }
    }
    bool is_guest = false;
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(graph_pools_are_never_released) {
  struct Faulty : Graph {
    void reset() override {
      pool_.reset();
      Graph::reset();
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(capture_freezes_random_numbers) {
  parts.kernels.uniform = [](Tensor& self, double from, double to,
                             std::optional<at::Generator> generator) -> Tensor& {
    if (!self.is_privateuseone() || !is_being_captured(self)) {
      return uniform(self, from, to, std::move(generator));
    }
    launch(current_stream(self.device()),
           [=, numbers = reserve_numbers(generator, self.device()), target = writable_alias(self)]() mutable {
             at::cpu::uniform_(target, from, to, numbers.clone());
           });
    return self;
  };
}

OPENREG_FAULT(capture_misses_other_threads) {
  static thread_local bool began_here = false;
  struct Faulty : Graph {
    void capture_begin(c10::MempoolId_t pool, at::GraphCaptureMode mode) override {
      Graph::capture_begin(pool, mode);
      began_here = true;
    }
  };
  // Their launches go to the device at once.
  struct FaultyGuard : Guard {
    c10::Stream getStream(c10::Device device) const override {
      const c10::Stream stream = Guard::getStream(device);
      return !began_here && isStreamCapturing(stream) ? getDefaultStream(device) : stream;
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
  parts.guard = new FaultyGuard;
}

OPENREG_FAULT(waiting_stream_does_not_join_the_capture) {
  struct Faulty : Guard {
    void block(void* event, const c10::Stream& stream) const override {
      if (!isStreamCapturing(getStream(stream.device()))) {
        Guard::block(event, stream);
      }
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(guard_knows_nothing_of_captures) {
  struct Faulty : Guard {
    bool isStreamCapturing(const c10::Stream& /*stream*/) const override { return false; }
  };
  parts.guard = new Faulty;
}

#if OPENREG_HAS_WAIT_STREAM
OPENREG_FAULT(captures_all_have_the_id_one) {
  struct Faulty : Guard {
    uint64_t getStreamCaptureId(const c10::Stream& stream) const override {
      return isStreamCapturing(stream) ? 1 : 0;
    }
  };
  parts.guard = new Faulty;
}
#endif

OPENREG_FAULT(download_during_capture_reads_old_data) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool steps_aside = destination.is_cpu() && is_being_captured(source);
    const c10::OptionalStreamGuard guard(steps_aside ? std::optional(to_torch({source.device().index(), 0}))
                                                     : std::nullopt);
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(empty_graph_replays_nothing) {
  struct Faulty : Graph {
    void replay() override {
      if (work_) {
        Graph::replay();
      }
    }
  };
  parts.make_graph = make_faulty_graph<Faulty>;
}

OPENREG_FAULT(emptying_the_host_cache_raises) {
  struct Faulty : HostAllocator {
    void empty_cache() override { TORCH_CHECK(false, "openreg: the pinned pool has not been created"); }
  };
  parts.host_allocator = new Faulty;
}

}  // namespace openreg::faults

#endif
