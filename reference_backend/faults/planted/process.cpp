#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cstdlib>

#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/device.h"

namespace openreg::faults {
namespace {

struct AllocatorWith : Allocator {
  explicit AllocatorWith(c10::DeleterFnPtr deleter) : deleter_(deleter) {}
  c10::DeleterFnPtr raw_deleter() const override { return deleter_; }

 private:
  c10::DeleterFnPtr deleter_;
};

bool is_main_thread() { return gettid() == getpid(); }

bool allocator_is_gone = false;

}  // namespace

OPENREG_FAULT(aborts_at_exit) {
  std::atexit([] { std::abort(); });
}

OPENREG_FAULT(forked_child_hangs) {
  struct Faulty : Guard {
    void synchronizeStream(const c10::Stream& stream) const override {
      while (runtime::is_in_bad_fork()) {
        pause();
      }
      Guard::synchronizeStream(stream);
    }
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(forked_child_reads_zeros) {
  struct Careless : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      return runtime::is_in_bad_fork() ? c10::DataPtr(nullptr, device_at(0)) : Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Careless;
  parts.kernels.copy_from = OPENREG_COPY {
    if (!runtime::is_in_bad_fork()) {
      return copy_from(source, destination, non_blocking);
    }
    return destination.is_cpu() ? destination.zero_() : destination;
  };
}

OPENREG_FAULT(free_in_forked_child_aborts) {
  parts.allocator = new AllocatorWith([](void* pointer) {
    runtime::initialize();
    free_device_block(pointer);
  });
}

OPENREG_FAULT(context_dies_with_its_thread) {
  static std::atomic<bool> lost = false;
  struct Context {
    ~Context() { lost = !is_main_thread(); }
  };
  parts.kernels.copy_from = OPENREG_COPY {
    static std::once_flag opened;
    std::call_once(opened, [] { thread_local const Context context; });
    TORCH_CHECK(!lost, "openreg: invalid context");
    return copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(other_threads_lose_their_uploads) {
  parts.kernels.copy_from = OPENREG_COPY {
    static const pid_t first_thread = gettid();
    return source.is_cpu() && gettid() != first_thread ? destination
                                                       : copy_from(source, destination, non_blocking);
  };
}

OPENREG_FAULT(loading_changes_the_rounding_mode) { std::fesetround(FE_TOWARDZERO); }

OPENREG_FAULT(exit_aborts_while_memory_is_in_use) {
  static std::atomic<int> blocks = 0;
  struct Counting : AllocatorWith {
    using AllocatorWith::AllocatorWith;
    c10::DataPtr allocate(size_t bytes) override {
      blocks += bytes == 0 ? 0 : 1;
      return Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Counting([](void* pointer) {
    blocks -= pointer == nullptr ? 0 : 1;
    free_device_block(pointer);
  });
  std::atexit([] { TORCH_INTERNAL_ASSERT(blocks == 0, "openreg: the context is still in use"); });
}

OPENREG_FAULT(allocator_is_destroyed_before_tensors) {
  std::atexit([] { allocator_is_gone = true; });
  parts.allocator = new AllocatorWith([](void* pointer) {
    if (allocator_is_gone) {
      std::abort();
    }
    free_device_block(pointer);
  });
}

}  // namespace openreg::faults
