// A program is a list of steps on numbered tensors, streams and events.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

namespace conform::programs {

enum class Action {
  // These make `result`.
  create,  ///< Counts up from `value`.
  view,
  convert,  ///< A contiguous copy of `source`, in `place` and `dtype`.
  chain,    ///< `tensor` plus `source`, `value` times over, each sum in a new tensor.
  // These change `tensor`.
  copy,
  fill,
  add,     ///< Adds `source`, or 1 without one, `value` times.
  resize,  ///< To one dimension of `numbers[0]`. New elements are filled with `value`.
  set,     ///< Makes it a view of `source`.
  free,
  check,
  // These concern no values.
  use_stream,
  delay,  ///< Keeps the current stream busy.
  record_event,
  wait_event,
  wait_stream,  ///< `stream` waits for `awaited`.
  synchronize_event,
  synchronize_stream,
  synchronize_device,
  record_stream,
  empty_cache,
};

enum class View { slice, select, transpose, expand, reshape, unfold, diagonal };

enum class Place { device, other_device, pageable, pinned };

constexpr bool is_host(Place place) { return place == Place::pageable || place == Place::pinned; }

inline constexpr int kNone = -1;
/// Stream 0 is the one that is current at the start.
inline constexpr int kStreams = 3;
inline constexpr int kEvents = 2;

struct Step {
  Action action;
  int result = kNone;
  int tensor = kNone;
  int source = kNone;
  View view = View::slice;
  std::vector<int64_t> numbers;  ///< Sizes, or the arguments of the view.
  Place place = Place::device;
  at::ScalarType dtype = at::kFloat;
  int64_t value = 0;
  bool non_blocking = false;
  int stream = kNone;
  int awaited = kNone;
  int event = kNone;
};

using Program = std::vector<Step>;
using Tensors = std::map<int, at::Tensor>;

/// The devices that the places stand for. In the model they are all the CPU.
struct Places {
  c10::Device device = c10::kCPU;
  c10::Device other_device = c10::kCPU;
  bool pins = false;
};

/// Takes a step that makes, changes or frees a tensor. Any other is left to the caller.
void apply_to_tensors(const Step& step, const Places& places, Tensors& tensors);

/// The same step in Python, where `device` and `other_device` are defined, and the streams, the events and
/// the `ballast` that it uses.
std::string in_python(const Step& step);

}  // namespace conform::programs
