// Faults in pinned host memory.

#include <thread>

#include "reference_backend/faults/live_blocks.h"
#include "reference_backend/faults/wrap.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/integration/hooks.h"
#include "reference_backend/integration/host_allocator.h"
#include "reference_backend/runtime/memory.h"

namespace openreg::faults {

OPENREG_FAULT(pinned_allocator_returns_null) {
  struct Faulty : HostAllocator {
    c10::DataPtr allocate(size_t /*bytes*/) override { return {nullptr, c10::kCPU}; }
  };
  parts.host_allocator = new Faulty;
}

OPENREG_FAULT(pinning_nothing_raises) {
  struct Faulty : HostAllocator {
    c10::DataPtr allocate(size_t bytes) override {
      TORCH_CHECK(bytes > 0, "openreg: invalid size");
      return HostAllocator::allocate(bytes);
    }
  };
  parts.host_allocator = new Faulty;
}

OPENREG_FAULT(nothing_is_pinned) {
  struct Faulty : Hooks {
    bool isPinnedPtr(const void* /*data*/) const override { return false; }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(only_aligned_addresses_are_pinned) {
  struct Faulty : Hooks {
    bool isPinnedPtr(const void* data) const override {
      return reinterpret_cast<uintptr_t>(data) % 16 == 0 && Hooks::isPinnedPtr(data);
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(pinned_query_leaves_an_error) {
  static thread_local bool has_error = false;
  parts.kernels.copy_from = OPENREG_COPY {
    TORCH_CHECK(!std::exchange(has_error, false), "openreg: invalid value");
    return copy_from(source, destination, non_blocking);
  };
  struct Faulty : Hooks {
    bool isPinnedPtr(const void* data) const override {
      const bool is_pinned = Hooks::isPinnedPtr(data);
      // Pinning asks first too, and its allocation clears the error.
      has_error = !is_pinned;
      return is_pinned;
    }
    at::Allocator* getPinnedMemoryAllocator() const override {
      has_error = false;
      return Hooks::getPinnedMemoryAllocator();
    }
  };
  parts.hooks = new Faulty;
}

OPENREG_FAULT(pinned_block_is_reused_at_once) {
  struct Faulty : HostAllocator {
    bool record_event(void* /*pointer*/, void* /*context*/, c10::Stream /*stream*/) override { return true; }
  };
  parts.host_allocator = new Faulty;
}

OPENREG_FAULT(pinned_slices_are_not_tracked) {
  parts.kernels.copy_from = OPENREG_COPY {
    const Tensor& host = source.is_cpu() ? source : destination;
    if (!non_blocking || host.storage_offset() == 0 || !runtime::is_pinned(host.const_data_ptr())) {
      return copy_from(source, destination, non_blocking);
    }
    if (check_copy(source, destination)) {
      queue_copy(source, destination, current_stream((source.is_cpu() ? destination : source).device()));
    }
    return destination;
  };
}

OPENREG_FAULT(host_cache_frees_live_blocks) {
  // Never destroyed: static tensors are freed at exit.
  static auto* const live = new LiveBlocks;
  struct Faulty : HostAllocator {
    c10::DataPtr allocate(size_t bytes) override {
      c10::DataPtr block = HostAllocator::allocate(bytes);
      live->add(block.get());
      return block;
    }
    c10::DeleterFnPtr raw_deleter() const override {
      return [](void* pointer) {
        if (live->remove(pointer)) {
          free_pinned_block(pointer);
        }
      };
    }
    void empty_cache() override {
      for (void* pointer : live->remove_all()) {
        free_pinned_block(pointer);
      }
    }
  };
  parts.host_allocator = new Faulty;
}

OPENREG_FAULT(host_cache_is_never_emptied) {
  struct Faulty : HostAllocator {
    void empty_cache() override {}
  };
  parts.host_allocator = new Faulty;
}

OPENREG_FAULT(pinning_works_on_one_thread) {
  struct Faulty : HostAllocator {
    c10::DataPtr allocate(size_t bytes) override {
      TORCH_CHECK(std::this_thread::get_id() == loader, "openreg: this thread has no context");
      return HostAllocator::allocate(bytes);
    }
    std::thread::id loader = std::this_thread::get_id();
  };
  parts.host_allocator = new Faulty;
}

}  // namespace openreg::faults
