#pragma once

#include "harness/operators/generate/variants.h"
#include "harness/operators/search/covering.h"

/// What an operator gets, after its variants, when it reaches the vendor's own code.
namespace conform {

struct SearchScope {
  bool huge_calls = false;
  bool huge_gradients = false;
  bool past_32_bits = false;
};

/// An axis along which the CPU lets a sample grow.
struct Stretch {
  /// The transform for this length, or for the nearest longer one that the operator takes.
  Transform to(int64_t length, uint64_t seed) const;
  /// The length at which it was found. No other dimension has it.
  int64_t period() const { return transform.numbers.at(1); }
  /// The transform that takes the call from that length to this one, or the nearest.
  Transform tile(int64_t length, bool pads = false) const;

  Transform transform;
  int64_t multiple = 1;
  bool grows_fast = false;  ///< Its results grow faster than a square.
};

/// A sample, or a call made from one, with the levels that the CPU accepts for it one at a time.
struct Base {
  const Sample* sample = nullptr;
  Transforms start;
  std::vector<Stretch> axes;
  std::vector<Transforms> options;  ///< By argument.
  Transforms sizes;
  Transforms ranks;
  Transforms values;
  std::set<std::string> uses;  ///< Names that `uses_of` gives.
};

/// How a call is made, apart from its data and layouts.
struct Use {
  std::string name;
  Transform transform;
};

class Search {
 public:
  Search(VariantContext& context, SearchScope scope);

  /// Like the variants, it offers the same programs whatever the device answers.
  void run();

  /// One of three numbers, by the effort.
  size_t by_effort(size_t light, size_t lead, size_t deep) const;
  /// Offers the transforms after those that the base starts with. Says whether they applied.
  bool offer(const Base& base, const Transforms& transforms) const;
  /// The same, with the elements of the results.
  std::optional<int64_t> measure(const Base& base, const Transforms& transforms) const;
  std::optional<Invocation> invocation_of(const Base& base, const Transforms& transforms) const;
  std::optional<Call> call_of(const Base& base, const Transforms& transforms) const;
  Transform values(const char* level, std::vector<size_t> slots = {}) const;
  /// Whether a call may get other sizes, values and options.
  bool may_change_data() const;
  bool may_change_sizes() const;
  bool draws_numbers() const;

  VariantContext& context;
  const SearchScope scope;
  Covering covering;
  std::vector<std::string> arguments_without_effect;
};

// Each part has a file of its own.

/// These fill in a base, and offer each level alone on the way.
void find_axes(Search& search, Base& base, size_t most);
void find_options(Search& search, Base& base);
void find_levels(Search& search, Base& base);

/// Offers, for each option, a call whose results depend on it. It notes those for which it finds none.
void offer_telling_options(Search& search, const std::vector<Base>& bases);

/// The first of the data slots that is not an upstream gradient, which only scales a result.
size_t main_input(const Call& call, const std::vector<size_t>& data);
std::vector<Use> uses_of(const Search& search, const Call& call);
/// One call, with the levels that add the most pairs.
void offer_row(Search& search, const Base& base);
void offer_geometries(Search& search, const Base& base);
void offer_earlier_calls(Search& search, const Base& base);
void offer_repeats(Search& search, const Base& base);
void offer_ladder(Search& search, const Base& base);
/// One long call, forward and backward, for each set of options that the samples have.
void offer_long_modes(Search& search);
/// For sums of halves, along each axis and in each mode, since any of those kernels may add up in halves.
void offer_long_sums(Search& search);
void offer_huge_calls(Search& search, const Base& base);
void offer_calls_past_32_bits(Search& search, const Base& base);

}  // namespace conform
