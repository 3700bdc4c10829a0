#include <numeric>
#include <random>

#include "cases/copy/sides.h"
#include "harness/numerics/layout.h"

namespace conform {
namespace {

using Extents = std::vector<int64_t>;

int64_t one_of(const Extents& choices, std::mt19937_64& random) { return choices[random() % choices.size()]; }

/// Each dimension may be sliced with a step, and they lie in memory in any order.
Layout random_layout(const Extents& sizes, bool may_repeat, std::mt19937_64& random) {
  const size_t rank = sizes.size();
  Extents order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (size_t left = random() % 2 == 0 ? rank : 0; left > 1; --left) {
    std::swap(order[left - 1], order[random() % left]);
  }
  Extents starts(rank);
  Extents steps(rank, 1);
  Extents taken = sizes;
  Extents parent(rank);
  for (size_t dim = 0; dim < rank; ++dim) {
    const bool is_sliced = random() % 3 == 0;
    taken[dim] = may_repeat && random() % 8 == 0 ? 1 : sizes[dim];
    starts[dim] = is_sliced ? one_of({0, 1}, random) : 0;
    steps[dim] = is_sliced ? one_of({1, 1, 2}, random) : 1;
    parent[order[dim]] = starts[dim] + (taken[dim] * steps[dim]) + (is_sliced ? 1 : 0);
  }
  return {parent, [=](const at::Tensor& whole) {
            at::Tensor view = whole.permute(order);
            for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
              view = view.slice(dim, starts[dim], starts[dim] + (taken[dim] * steps[dim]), steps[dim]);
            }
            return view.expand(sizes);
          }};
}

}  // namespace

CONFORM_PROBE(copy_random_views) {
  constexpr int rounds = 300;
  std::vector<at::ScalarType> dtypes{at::kFloat};
  for (const auto& [name, dtype] :
       {std::pair{"float16", at::kHalf}, {"int64", at::kLong}, {"uint8", at::kByte}}) {
    dtypes.insert(dtypes.end(), probe.has(name) ? 1 : 0, dtype);
  }
  std::mt19937_64 random(probe.seed());
  for (int round = 0; round < rounds; ++round) {
    // The lowest ranks come first, so that the first failure is a small one.
    Extents sizes(1 + (6 * round / rounds));
    std::ranges::generate(sizes, [&] { return one_of({1, 1, 2, 3}, random); });
    sizes[random() % sizes.size()] =
        sizes.size() < 3 ? one_of({4, 17, 64, 259, 1025}, random) : one_of({1, 4, 17}, random);
    const at::ScalarType dtype = dtypes[random() % dtypes.size()];
    const Layout from = random_layout(sizes, /*may_repeat=*/true, random);
    const Layout to = random_layout(sizes, /*may_repeat=*/false, random);
    const at::Tensor values = probe.host_values(from.parent_sizes, dtype);
    const at::Tensor expected = probe.host_values(to.parent_sizes, dtype);
    const at::Tensor source = as_source(probe, values);
    const at::Tensor parent = as_destination(probe, expected);
    to.view(expected).copy_(from.view(values));
    probe.step(
        c10::str("copy_ between random views: ", dtype, " from ", from.describe(), " into ", to.describe()),
        [&] { to.view(parent).copy_(from.view(source)); });
    probe.expect_same(parent, expected, "the destination's parent");
  }
}

}  // namespace conform
