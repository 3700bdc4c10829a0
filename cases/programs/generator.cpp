#include "cases/programs/generator.h"

#include <ATen/ExpandUtils.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "cases/programs/model.h"

namespace conform::programs {
namespace {

constexpr size_t kMostTensors = 7;
constexpr int64_t kMostElements = 40'000;

class ProgramWriter {
 public:
  ProgramWriter(const Choices& choices, uint64_t seed)
      // Few sizes in a program, so that tensors fit each other and freed blocks are used again.
      : choices_(choices), random_(seed), side_(one_of(std::vector<int64_t>{2, 4, 4, 4, 6, 6, 48})) {
    if (choices.mixes_all) {
      return;
    }
    // A fault that needs two like steps with nothing between them hardly shows in a program of all kinds.
    keep_some(choices_.actions, 3);
    keep_some(choices_.views, 1);
    keep_some(choices_.dtypes, 1);
    choices_.dtypes.push_back(one_of(choices.dtypes));
    keep_some(choices_.places, 1);
    choices_.places.push_back(Place::device);
    frees_sources_ = !choices.waits.empty() && below(2) == 0;
  }

  Program write(int length) {
    for (int tries = 0; std::ssize(program_) < length && tries < 10 * length; ++tries) {
      const size_t count = model_.tensors().size();
      draw(count < 2 ? Action::create : count > kMostTensors ? Action::free : one_of(choices_.actions));
    }
    // The newest first: its work is the likeliest to overtake what it should have waited for.
    for (const int tensor : Tensors(model_.tensors()) | std::views::keys | std::views::reverse) {
      take({.action = Action::check, .tensor = tensor});
    }
    return program_;
  }

 private:
  int64_t below(int64_t count) { return static_cast<int64_t>(random_() % count); }
  int index_below(int count) { return static_cast<int>(below(count)); }

  template <typename Item>
  Item one_of(const std::vector<Item>& items) {
    return items[below(std::ssize(items))];
  }

  /// Drops any number of the kinds that are listed, but leaves `least`.
  template <typename Item>
  void keep_some(std::vector<Item>& items, int64_t least) {
    const int64_t kinds = std::ssize(std::set(items.begin(), items.end()));
    for (int64_t dropped = below(std::max<int64_t>(kinds - least, 0) + 1); dropped > 0; --dropped) {
      const std::set<Item> left(items.begin(), items.end());
      std::erase(items, *std::next(left.begin(), below(std::ssize(left))));
    }
  }

  bool append(const Step& step) {
    const bool is_legal = model_.apply(step);
    if (is_legal) {
      program_.push_back(step);
    }
    return is_legal;
  }

  void wait_for(const Step& step, MissingWait missing) {
    const bool may_record = step.action == Action::free && missing.waiter != kHost;
    std::vector<Action> ways;
    for (const Action way : choices_.waits) {
      const bool is_on_device = way == Action::wait_stream || way == Action::wait_event;
      const bool fits = way == Action::record_stream ? may_record : !is_on_device || missing.waiter != kHost;
      // The host's waits leave less work pending for later steps to meet.
      ways.insert(ways.end(), !fits ? 0 : way == Action::record_stream ? 8 : is_on_device ? 3 : 1, way);
    }
    const Action way = one_of(ways);
    // A wait is for the stream that it names, whichever is current.
    const int current = model_.current_stream();
    const bool steps_aside = (way == Action::wait_stream || way == Action::wait_event) && below(4) == 0;
    if (steps_aside) {
      append({.action = Action::use_stream, .stream = missing.awaited});
    }
    if (way == Action::record_stream) {
      append({.action = way, .tensor = step.tensor, .stream = missing.awaited});
    } else if (way == Action::wait_event || way == Action::synchronize_event) {
      const int event = index_below(kEvents);
      append({.action = Action::record_event, .stream = missing.awaited, .event = event});
      append({.action = way, .stream = missing.waiter, .event = event});
    } else if (way == Action::wait_stream) {
      append({.action = way, .stream = missing.waiter, .awaited = missing.awaited});
    } else {
      append({.action = way, .stream = missing.awaited});
    }
    if (steps_aside) {
      append({.action = Action::use_stream, .stream = current});
    }
  }

  bool take(const Step& step) {
    // With no way to wait there is one stream and no non-blocking copy, and nothing is missing.
    while (const std::optional<MissingWait> missing = model_.missing_wait(step)) {
      wait_for(step, *missing);
    }
    return append(step);
  }

  int any_tensor() {
    const Tensors& tensors = model_.tensors();
    return std::next(tensors.begin(), below(std::ssize(tensors)))->first;
  }

  int create(std::vector<int64_t> sizes, Place place, at::ScalarType dtype) {
    const int result = next_++;
    take({.action = Action::create,
          .result = result,
          .numbers = std::move(sizes),
          .place = place,
          .dtype = dtype,
          .value = 100 * (int64_t{result} + 1),
          .non_blocking = !is_host(place) && draw_non_blocking()});
    return result;
  }

  /// One that broadcasts to `tensor`. With `is_alike` it has the same place and dtype.
  int source_for(int tensor, bool is_alike) {
    const at::Tensor target = model_.tensors().at(tensor);
    const Place place = model_.place_of(tensor);
    std::vector<int> fitting;
    for (const auto& [other, values] : model_.tensors()) {
      if (other != tensor && at::is_expandable_to(values.sizes(), target.sizes()) &&
          (!is_alike || (model_.place_of(other) == place && values.dtype() == target.dtype()))) {
        fitting.push_back(other);
      }
    }
    if (!fitting.empty() && below(5) > 0) {
      return one_of(fitting);
    }
    return is_alike ? create(target.sizes().vec(), place, target.scalar_type())
                    : create(target.sizes().vec(), one_of(choices_.places), one_of(choices_.dtypes));
  }

  std::vector<int64_t> arguments_of(View view, const at::Tensor& source) {
    const int64_t dim = below(source.dim());
    const int64_t size = source.size(dim);
    const int64_t half = (size + 1) / 2;
    switch (view) {
      case View::slice:
        return one_of(std::vector<std::vector<int64_t>>{
            {dim, 0, half, 1}, {dim, size - half, size, 1}, {dim, below(2), size, 2}, {dim, 1, size, 1}});
      case View::select:
        return {dim, below(size)};
      case View::transpose:
        return {dim, (dim + 1) % source.dim()};
      case View::expand: {
        std::vector<int64_t> sizes = source.sizes().vec();
        sizes.insert(sizes.begin(), below(2) == 0 ? 1 : side_);
        return sizes;
      }
      case View::reshape:
        return one_of(std::vector<std::vector<int64_t>>{{-1}, {2, -1}, {-1, side_}});
      case View::unfold:
        return {dim, half, one_of(std::vector<int64_t>{1, half})};
      default:
        return {below(2)};
    }
  }

  void draw_view(int tensor) {
    const at::Tensor source = model_.tensors().at(tensor);
    const View view = one_of(choices_.views);
    const bool grows = view == View::expand || view == View::unfold;
    // Whether `view` can do without a copy is the CPU's choice, unless the source is contiguous.
    if (source.dim() > 0 && (!grows || (source.numel() * side_ <= kMostElements && source.dim() < 4)) &&
        (view != View::reshape || source.is_contiguous())) {
      take({.action = Action::view,
            .result = next_++,
            .source = tensor,
            .view = view,
            .numbers = arguments_of(view, source)});
    }
  }

  int64_t draw_repeats() { return below(4) > 0 ? 1 : 1 + below(choices_.longest_chain); }
  bool draw_non_blocking() { return choices_.non_blocking && below(4) > 0; }

  void draw_on_tensor(Action action, int tensor) {
    const at::Tensor values = model_.tensors().at(tensor);
    Step step{.action = action, .tensor = tensor};
    switch (action) {
      case Action::convert:
        step = {.action = action, .result = next_++, .source = tensor, .place = one_of(choices_.places)};
        step.place = is_host(step.place) ? Place::pageable : step.place;
        step.dtype = below(2) == 0 ? values.scalar_type() : one_of(choices_.dtypes);
        step.non_blocking = draw_non_blocking();
        break;
      case Action::chain:
        step.source = source_for(tensor, /*is_alike=*/true);
        step.result = next_++;
        step.value = draw_repeats();
        break;
      case Action::copy:
        step.source = source_for(tensor, /*is_alike=*/false);
        step.non_blocking = draw_non_blocking();
        break;
      case Action::fill:
        step.value = below(4) * (7 + std::ssize(program_));
        break;
      case Action::add:
        step.source = below(3) == 0 ? kNone : source_for(tensor, /*is_alike=*/true);
        step.value = draw_repeats();
        break;
      case Action::resize:
        // An allocator rounds sizes up, so only some growth needs a new block.
        step.numbers = {one_of(std::vector<int64_t>{side_, 2 * side_ * side_, 130 * side_})};
        step.value = 7 + std::ssize(program_);
        break;
      case Action::set:
        step.source = any_tensor();
        break;
      default:
        break;
    }
    // Work between host tensors only checks the CPU.
    const bool changes_host = action == Action::fill || action == Action::add;
    if ((changes_host && is_host(model_.place_of(tensor)) && below(3) > 0) || !take(step)) {
      return;
    }
    // A long chain is too costly to be overwritten unread.
    if ((action == Action::add || action == Action::chain) && step.value > 64 && below(4) > 0) {
      take({.action = Action::check, .tensor = action == Action::add ? tensor : step.result});
    }
    // Often the source is a temporary, which is gone while the work on it is still queued.
    if (frees_sources_ && step.source != kNone && action != Action::set && below(3) == 0) {
      free_and_allocate_again(step.source);
    }
  }

  /// A block that was freed too early shows only if it is used again at once, where it was allocated.
  void free_and_allocate_again(int tensor) {
    const at::Tensor values = model_.tensors().at(tensor);
    const Place place = model_.place_of(tensor);
    const int home = model_.home_of(tensor);
    take({.action = Action::free, .tensor = tensor});
    if (home != model_.current_stream()) {
      take({.action = Action::use_stream, .stream = home});
    }
    const int newcomer = create(values.sizes().vec(), place, values.scalar_type());
    take({.action = Action::check, .tensor = newcomer});
  }

  void draw(Action action) {
    switch (action) {
      case Action::create: {
        const std::vector<std::vector<int64_t>> shapes{
            {side_}, {side_, side_}, {side_, side_}, {2 * side_, side_}, {2, side_, side_}};
        const Place place = one_of(choices_.places);
        const at::ScalarType dtype = one_of(choices_.dtypes);
        create(one_of(shapes), place, dtype);
        break;
      }
      case Action::view:
        draw_view(any_tensor());
        break;
      case Action::use_stream:
        take({.action = action,
              .stream = (model_.current_stream() + 1 + index_below(kStreams - 1)) % kStreams});
        break;
      case Action::record_event:
      case Action::wait_event:
        take({.action = action, .stream = index_below(kStreams), .event = index_below(kEvents)});
        break;
      case Action::delay:
      case Action::empty_cache:
        take({.action = action});
        break;
      default:
        draw_on_tensor(action, any_tensor());
    }
  }

  Choices choices_;
  std::mt19937_64 random_;
  int64_t side_;
  Model model_;
  Program program_;
  int next_ = 0;
  bool frees_sources_ = false;
};

}  // namespace

Program random_program(const Choices& choices, int length, uint64_t seed) {
  return ProgramWriter(choices, seed).write(length);
}

}  // namespace conform::programs
