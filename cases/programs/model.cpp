#include "cases/programs/model.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <utility>

namespace conform::programs {
namespace {

/// Whole numbers up to this are exact in float32.
constexpr int64_t kLargestValue = int64_t{1} << 23;

/// For each element of its storage, whether the tensor has it.
at::Tensor elements_of(const at::Tensor& tensor) {
  at::Tensor marks =
      at::zeros(static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize()), at::kBool);
  marks.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset()).fill_(true);
  return marks;
}

bool repeats_an_element(const at::Tensor& tensor) {
  return !tensor.is_non_overlapping_and_dense() &&
         elements_of(tensor).count_nonzero().item<int64_t>() < tensor.numel();
}

bool share_an_element(const at::Tensor& left, const at::Tensor& right) {
  return left.is_alias_of(right) && elements_of(left).logical_and(elements_of(right)).any().item<bool>();
}

int64_t largest_of(const at::Tensor& tensor) { return tensor.max().item<int64_t>(); }

}  // namespace

const Model::Memory& Model::memory_of(int tensor) const {
  return memories_.at(tensors_.at(tensor).storage().unsafeGetStorageImpl());
}

Model::Memory& Model::memory_of(int tensor) {
  return memories_.at(tensors_.at(tensor).storage().unsafeGetStorageImpl());
}

std::vector<Model::Access> Model::accesses_of(const Step& step) {
  std::vector<Access> accesses;
  switch (step.action) {
    case Action::copy:
    case Action::fill:
    case Action::add:
    case Action::resize:
      accesses = {{step.tensor, true}, {step.source, false}};
      break;
    case Action::convert:
    case Action::chain:
    case Action::check:
      accesses = {{step.tensor, false}, {step.source, false}};
      break;
    default:
      break;
  }
  std::erase_if(accesses, [](const Access& access) { return access.tensor == kNone; });
  return accesses;
}

bool Model::has_operands(const Step& step) const {
  const bool awaits_event = step.action == Action::wait_event || step.action == Action::synchronize_event;
  return (step.tensor == kNone || tensors_.contains(step.tensor)) &&
         (step.source == kNone || tensors_.contains(step.source)) &&
         (!awaits_event || events_.at(step.event));
}

bool Model::has_one_result(const Step& step) const {
  if (step.tensor == kNone) {
    return true;
  }
  const at::Tensor& tensor = tensors_.at(step.tensor);
  const at::Tensor source = step.source == kNone ? at::Tensor() : tensors_.at(step.source);
  const Place place = place_of(step.tensor);
  const auto has_like_source = [&] {
    return !source.defined() || (place_of(step.source) == place && source.dtype() == tensor.dtype());
  };
  const auto can_write = [&] {
    return !repeats_an_element(tensor) &&
           (!source.defined() ||
            (at::is_expandable_to(source.sizes(), tensor.sizes()) && !share_an_element(tensor, source)));
  };
  const auto stays_exact = [&] {
    return largest_of(tensor) + (step.value * (source.defined() ? largest_of(source) : 1)) <= kLargestValue;
  };
  switch (step.action) {
    case Action::copy:
    case Action::fill:
      return can_write();
    case Action::add:
      return has_like_source() && can_write() && stays_exact();
    case Action::chain:
      return !is_host(place) && has_like_source() && at::is_expandable_to(source.sizes(), tensor.sizes()) &&
             stays_exact();
    case Action::resize:
      // On another stream, the old block would be freed under the copy of its contents.
      return !is_host(place) && tensor.is_contiguous() && home_of(step.tensor) == current_;
    case Action::set:
      return !is_host(place) && has_like_source() && step.source != step.tensor;
    case Action::record_stream:
      return !is_host(place);
    default:
      return true;
  }
}

Model::Clock Model::seen_by(int waiter) const {
  Clock seen = clocks_.at(waiter);
  // What the host has waited for comes before all that it queues later.
  std::ranges::transform(seen, clocks_[kHost], seen.begin(), std::ranges::max);
  return seen;
}

void Model::wait(int waiter, const Clock& awaited) {
  std::ranges::transform(seen_by(waiter), awaited, clocks_.at(waiter).begin(), std::ranges::max);
}

std::optional<MissingWait> Model::missing_wait_to_free(int tensor) const {
  const auto shares = [&](const auto& entry) { return entry.second.is_alias_of(tensors_.at(tensor)); };
  const Memory& memory = memory_of(tensor);
  // The allocator of pinned memory waits for its copies.
  if (std::ranges::count_if(tensors_, shares) > 1 || memory.place == Place::pinned) {
    return std::nullopt;
  }
  const int waiter = is_host(memory.place) ? kHost : memory.home;
  for (const Use& use : memory.uses) {
    // The source of a non-blocking upload is often a temporary.
    const bool is_guarded = is_host(memory.place) ? !use.writes : memory.recorded.contains(use.stream);
    if (!is_guarded && use.position > seen_by(waiter).at(use.stream)) {
      return MissingWait{waiter, use.stream};
    }
  }
  return std::nullopt;
}

std::optional<MissingWait> Model::missing_wait(const Step& step) const {
  if (!has_operands(step) || !has_one_result(step)) {
    return std::nullopt;
  }
  if (step.action == Action::free || step.action == Action::set) {
    return missing_wait_to_free(step.tensor);
  }
  for (const auto [tensor, writes] : accesses_of(step)) {
    // Even a non-blocking copy may reach host memory at the call, to stage it.
    const int waiter = is_host(place_of(tensor)) ? kHost : current_;
    for (const Use& use : memory_of(tensor).uses) {
      if ((writes || use.writes) && use.position > seen_by(waiter).at(use.stream)) {
        return MissingWait{waiter, use.stream};
      }
    }
  }
  return std::nullopt;
}

void Model::note_accesses(const Step& step) {
  std::vector<Access> accesses = accesses_of(step);
  if (step.result != kNone && step.action != Action::view) {
    const Place place = step.action == Action::chain ? place_of(step.tensor) : step.place;
    memories_.insert_or_assign(tensors_.at(step.result).storage().unsafeGetStorageImpl(),
                               Memory{.place = place, .home = current_});
    accesses.push_back({step.result, true});
  }
  const auto is_on_host = [&](const Access& access) { return is_host(place_of(access.tensor)); };
  const bool is_download = step.action == Action::check || std::ranges::any_of(accesses, [&](auto access) {
                             return access.writes && is_on_host(access);
                           });
  // The host's own work and a blocking download are complete when they return.
  if (std::ranges::all_of(accesses, is_on_host) || (is_download && !step.non_blocking)) {
    return;
  }
  const int position = ++clocks_.at(current_).at(current_);
  for (const Access& access : accesses) {
    if (step.non_blocking || !is_on_host(access)) {
      memory_of(access.tensor).uses.push_back({current_, position, access.writes});
    }
  }
}

void Model::note_order(const Step& step) {
  switch (step.action) {
    case Action::use_stream:
      current_ = step.stream;
      break;
    case Action::record_event:
      events_.at(step.event) = seen_by(step.stream);
      break;
    case Action::wait_event:
      wait(step.stream, *events_.at(step.event));
      break;
    case Action::wait_stream:
      wait(step.stream, seen_by(step.awaited));
      break;
    case Action::synchronize_event:
      wait(kHost, *events_.at(step.event));
      break;
    case Action::synchronize_stream:
      wait(kHost, seen_by(step.stream));
      break;
    case Action::synchronize_device:
      for (int stream = 0; stream < kStreams; ++stream) {
        wait(kHost, seen_by(stream));
      }
      break;
    case Action::record_stream:
      memory_of(step.tensor).recorded.insert(step.stream);
      break;
    case Action::resize:
      // It may have a new block.
      memory_of(step.tensor).recorded.clear();
      break;
    default:
      break;
  }
}

bool Model::apply(const Step& step) {
  if (!has_operands(step) || !has_one_result(step) || missing_wait(step)) {
    return false;
  }
  try {
    apply_to_tensors(step, {}, tensors_);
  } catch (const c10::Error&) {
    // A view that does not fit its source.
    return false;
  }
  if (step.result != kNone && tensors_.at(step.result).numel() == 0) {
    tensors_.erase(step.result);
    return false;
  }
  note_accesses(step);
  note_order(step);
  return true;
}

Program legal_part_of(const Program& program) {
  Model model;
  Program legal;
  std::ranges::copy_if(program, std::back_inserter(legal),
                       [&](const Step& step) { return model.apply(step); });
  return legal;
}

}  // namespace conform::programs
