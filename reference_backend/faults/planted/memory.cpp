// Faults in the device allocator.

#include "reference_backend/runtime/memory.h"

#include <c10/core/StreamGuard.h>

#include <atomic>

#include "reference_backend/faults/fault.h"
#include "reference_backend/faults/live_blocks.h"
#include "reference_backend/integration/allocator.h"
#include "reference_backend/integration/device_pool.h"
#include "reference_backend/integration/guard.h"
#include "reference_backend/runtime/device.h"

namespace openreg::faults {
namespace {

using Stats = DevicePool::Stats;

constexpr auto all_pools = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

/// Reports the true statistics, as `edit` leaves them.
void misreport(Parts& parts, void (*edit)(Stats&)) {
  struct Faulty : Allocator {
    explicit Faulty(void (*change)(Stats&)) : change(change) {}
    Stats getDeviceStats(c10::DeviceIndex index) override {
      Stats stats = Allocator::getDeviceStats(index);
      change(stats);
      return stats;
    }
    void (*change)(Stats&);
  };
  parts.allocator = new Faulty(edit);
}

}  // namespace

OPENREG_FAULT(size_class_is_too_small) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      constexpr size_t pitch = 512;
      constexpr size_t slots = 64;
      if (bytes <= pitch || bytes > pitch + 4 || runtime::current_device() != 0) {
        return Allocator::allocate(bytes);
      }
      static auto* const slab = static_cast<char*>(runtime::device_malloc(0, pitch * (slots + 1)));
      static std::atomic<size_t> next;
      return {slab + pitch * (next++ % slots), device_at(0)};
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(empty_block_is_tagged_device_zero) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      return bytes == 0 ? c10::DataPtr(nullptr, device_at(0)) : Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(raw_deleter_fits_only_small_blocks) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      c10::DataPtr block = Allocator::allocate(bytes);
      if (bytes <= size_t{1} << 20) {
        return block;
      }
      void* data = block.get();
      return {data, new c10::DataPtr(std::move(block)), free_wrapper, installed().guard->getDevice()};
    }
    static void free_wrapper(void* wrapper) { delete static_cast<c10::DataPtr*>(wrapper); }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(out_of_memory_is_a_plain_error) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      TORCH_CHECK(bytes <= runtime::config().memory_bytes, "openreg: allocation failed");
      return Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(out_of_memory_is_sticky) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      static std::atomic<bool> has_failed;
      if (bytes > runtime::config().memory_bytes) {
        has_failed = true;
      }
      TORCH_CHECK_WITH(OutOfMemoryError, !has_failed, "openreg: out of memory");
      return Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(full_device_keeps_its_cache) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      TORCH_CHECK_WITH(OutOfMemoryError, bytes <= getMemoryInfo(-1).first, "openreg: out of memory");
      return Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(allocator_never_says_initialized) {
  struct Faulty : Allocator {
    bool initialized() override { return false; }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(statistics_count_kilobytes) {
  misreport(parts, [](Stats& stats) { stats.allocated_bytes[all_pools].current /= 1024; });
}

OPENREG_FAULT(statistics_miss_frees) {
  misreport(parts, [](Stats& stats) {
    stats.allocated_bytes[all_pools].current += stats.allocated_bytes[all_pools].freed;
  });
}

OPENREG_FAULT(peak_is_the_current_count) {
  misreport(parts, [](Stats& stats) {
    stats.allocated_bytes[all_pools].peak = stats.allocated_bytes[all_pools].current;
  });
}

OPENREG_FAULT(statistics_count_no_blocks) {
  misreport(parts, [](Stats& stats) { stats.allocation = {}; });
}

OPENREG_FAULT(statistics_are_the_current_devices) {
  struct Faulty : Allocator {
    Stats getDeviceStats(c10::DeviceIndex /*index*/) override { return Allocator::getDeviceStats(-1); }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(statistics_of_an_unused_device_raise) {
  struct Faulty : Allocator {
    Stats getDeviceStats(c10::DeviceIndex index) override {
      Stats stats = Allocator::getDeviceStats(index);
      TORCH_CHECK(stats.segment[all_pools].peak > 0, "openreg: the device has no pool");
      return stats;
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(peak_reset_clears_the_count) {
  struct Faulty : Allocator {
    void resetPeakStats(c10::DeviceIndex index) override {
      DevicePool::of(resolve_index(index)).edit_stats([](Stats& stats) { stats.allocated_bytes = {}; });
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(totals_reset_does_nothing) {
  struct Faulty : Allocator {
    void resetAccumulatedStats(c10::DeviceIndex /*index*/) override {}
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(empty_cache_does_nothing) {
  struct Faulty : Allocator {
    void emptyCache(c10::MempoolId_t /*pool*/) override {}
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(empty_cache_frees_live_blocks) {
  // Never destroyed: static tensors are freed at exit.
  static auto* const live = new LiveBlocks;
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      c10::DataPtr block = Allocator::allocate(bytes);
      live->add(block.get());
      return block;
    }
    c10::DeleterFnPtr raw_deleter() const override {
      return [](void* pointer) {
        if (live->remove(pointer)) {
          free_device_block(pointer);
        }
      };
    }
    void emptyCache(c10::MempoolId_t /*pool*/) override {
      for (void* pointer : live->remove_all()) {
        free_device_block(pointer);
      }
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(memory_info_is_swapped) {
  struct Faulty : Allocator {
    std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
      const auto [free, total] = Allocator::getMemoryInfo(index);
      return {total, free};
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(memory_info_is_zero) {
  struct Faulty : Allocator {
    std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex /*index*/) override { return {0, 0}; }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(record_stream_does_nothing) {
  parts.kernels.record_stream = [](at::Tensor& /*self*/, at::Stream /*stream*/) {};
}

OPENREG_FAULT(record_stream_raises) {
  parts.kernels.record_stream = [](at::Tensor& /*self*/, at::Stream /*stream*/) {
    TORCH_CHECK(false, "openreg: invalid device pointer");
  };
}

OPENREG_FAULT(record_stream_takes_the_views_address) {
  parts.kernels.record_stream = [](at::Tensor& self, at::Stream stream) {
    record_use(c10::DataPtr(self.data_ptr(), self.device()), stream);
  };
}

OPENREG_FAULT(guard_does_not_record_blocks) {
  struct Faulty : Guard {
    void recordDataPtrOnStream(const c10::DataPtr& /*data*/, const c10::Stream& /*stream*/) const override {}
  };
  parts.guard = new Faulty;
}

OPENREG_FAULT(cache_is_shared_between_streams) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      const c10::MultiStreamGuard guard(installed().guard->getDefaultStream(device_at(-1)));
      return Allocator::allocate(bytes);
    }
  };
  parts.allocator = new Faulty;
}

OPENREG_FAULT(out_of_memory_is_in_other_words) {
  struct Faulty : Allocator {
    c10::DataPtr allocate(size_t bytes) override {
      try {
        return Allocator::allocate(bytes);
      } catch (const c10::OutOfMemoryError&) {
        TORCH_CHECK_WITH(OutOfMemoryError, false, "openreg: failed to allocate ", bytes, " bytes");
      }
    }
  };
  parts.allocator = new Faulty;
}

}  // namespace openreg::faults
