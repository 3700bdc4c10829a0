#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <unordered_map>

namespace conform {

/// What is kept for each storage of the program, for as long as the program keeps it.
class Storages {
 public:
  /// Where a dense tensor is in its storage: its offset, its number of elements and its dtype.
  using Extent = std::tuple<int64_t, int64_t, at::ScalarType>;

  struct Entry {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;
    int64_t bytes = 0;
    c10::Storage cpu_copy;  ///< What the CPU would have computed by itself. May be null.
    /// Tensors that have been read and not written since. From the second read on, they have their values on
    /// the other side, so that weights cross only once.
    std::map<Extent, at::Tensor> cached;
  };

  /// Null for a tensor with no storage. Valid while the tensor lives.
  Entry* entry_of(const at::Tensor& tensor);
  void forget_cached(const at::Tensor& tensor);
  /// Whether the cache may take the tensor. If so, it is counted.
  bool reserve_cache(const at::Tensor& tensor);
  void clear();

  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  void drop_freed();
  void forget_cached(Entry& entry);

  std::unordered_map<const c10::StorageImpl*, Entry> entries_;
  int64_t bytes_ = 0;  ///< Some may have been freed since.
  int64_t peak_bytes_ = 0;
  int64_t cached_bytes_ = 0;
  size_t added_ = 0;
};

}  // namespace conform
