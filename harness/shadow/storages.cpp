#include "harness/shadow/storages.h"

namespace conform {
namespace {

constexpr int64_t kMostCachedBytes = int64_t{2} << 30;
constexpr size_t kMostAddedBetweenSweeps = 4096;

}  // namespace

Storages::Entry* Storages::entry_of(const at::Tensor& tensor) {
  if (!tensor.has_storage()) {
    return nullptr;
  }
  const c10::Storage& storage = tensor.storage();
  // A weak reference keeps the address from being used again.
  auto found = entries_.find(storage.unsafeGetStorageImpl());
  if (found == entries_.end()) {
    found = entries_.emplace(storage.unsafeGetStorageImpl(), Entry{storage.getWeakStorageImpl()}).first;
    ++added_;
  }
  Entry& entry = found->second;
  const auto bytes = static_cast<int64_t>(storage.nbytes());
  bytes_ += bytes - std::exchange(entry.bytes, bytes);
  if (bytes_ > peak_bytes_ || added_ > kMostAddedBetweenSweeps) {
    drop_freed();
    peak_bytes_ = std::max(peak_bytes_, bytes_);
  }
  return &entry;
}

void Storages::drop_freed() {
  added_ = 0;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (entry->second.storage.expired()) {
      bytes_ -= entry->second.bytes;
      forget_cached(entry->second);
      entry = entries_.erase(entry);
    } else {
      ++entry;
    }
  }
}

void Storages::forget_cached(Entry& entry) {
  for (const auto& [extent, values] : entry.cached) {
    cached_bytes_ -= values.defined() ? static_cast<int64_t>(values.nbytes()) : 0;
  }
  entry.cached.clear();
}

void Storages::forget_cached(const at::Tensor& tensor) {
  if (const auto found =
          tensor.has_storage() ? entries_.find(tensor.storage().unsafeGetStorageImpl()) : entries_.end();
      found != entries_.end()) {
    forget_cached(found->second);
  }
}

bool Storages::reserve_cache(const at::Tensor& tensor) {
  const auto bytes = static_cast<int64_t>(tensor.nbytes());
  const bool fits = cached_bytes_ + bytes <= kMostCachedBytes;
  cached_bytes_ += fits ? bytes : 0;
  return fits;
}

void Storages::clear() { *this = {}; }

}  // namespace conform
