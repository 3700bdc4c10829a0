// Arguments that fit each other, for the families of operators in which no single axis can grow by itself.

#include <numeric>

#include "harness/operators/search/search.h"

namespace conform {
namespace {

using nlohmann::json;
using Sizes = std::vector<int64_t>;

json tensor_of(const Sizes& sizes, double bound = 2) {
  return {{"sizes", sizes}, {"range", {-bound, bound}}};
}

Sizes concatenated(Sizes first, const Sizes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Each method gives arguments by name. Those that an overload lacks are ignored.
class Geometry {
 public:
  Geometry(const Call& like, Covering& covering) : like_(like), covering_(covering) {}

  json convolution() {
    const int64_t rank = like_.named("weight").toTensor().dim() - 2;
    const bool is_transposed = is_named("transpose") || like_.named("transposed") == c10::IValue(true);
    // Which kernel or image dimension is long, or else the channels, or nothing.
    const int64_t long_one = pick_below("long", (2 * rank) + 2);
    const bool is_depthwise = flag("depthwise");
    const int64_t groups = is_depthwise ? pick("depth", {2, 5}) : pick("groups", {1, 2});
    const int64_t inputs = is_depthwise ? 1 : long_one == 2 * rank ? 67 : pick("inputs", {1, 3, 8});
    const int64_t outputs = long_one == 2 * rank ? 33 : pick("outputs", {1, 2, 5});
    Sizes input{pick("batch", {1, 2, 3}), groups * inputs};
    Sizes weight = is_transposed ? Sizes{groups * inputs, outputs} : Sizes{groups * outputs, inputs};
    json call{{"groups", groups}, {"bias", flag("bias") ? tensor_of({groups * outputs}) : json()}};
    for (int64_t axis = 0; axis < rank; ++axis) {
      const bool is_short = long_one <= 2 * rank || rank == 3;
      const int64_t kernel = long_one == axis ? pick("long kernel", {256, 257, 1025})
                             : is_short       ? pick("kernel", {1, 2}, axis)
                                              : pick("kernel", {1, 2, 3, 5}, axis);
      const int64_t stride = pick("stride", {1, 2, 3}, axis);
      const int64_t dilation = long_one == axis ? 1 : pick("dilation", {1, 2}, axis);
      const int64_t padding = pick("padding", {0, 1, 2}, axis);
      const int64_t more = long_one == rank + axis ? 300
                           : is_short              ? pick("more", {0, 2}, axis)
                                                   : pick("more", {0, 3, 8}, axis);
      input.push_back(more + (is_transposed ? 1 + (2 * padding) : (dilation * (kernel - 1)) + 1));
      weight.push_back(kernel);
      call["stride"].push_back(stride);
      call["dilation"].push_back(dilation);
      call["padding"].push_back(padding);
      call["output_padding"].push_back(is_transposed && stride > 1 ? pick("output padding", {0, 1}, axis)
                                                                   : 0);
    }
    if (like_.named("padding").isString()) {
      call.erase("padding");
      call["stride"] = Sizes(rank, 1);
    }
    call.update({{"input", tensor_of(input)}, {"weight", tensor_of(weight)}});
    return call;
  }

  json pooling() {
    const int64_t rank = rank_in_name();
    const int64_t long_one = pick_below("long", (2 * rank) + 1);
    Sizes input{pick("batch", {1, 2, 3}),
                rank == 3 ? pick("channels", {1, 3}) : pick("channels", {1, 3, 17})};
    json call{{"ceil_mode", flag("ceil_mode")}};
    for (int64_t axis = 0; axis < rank; ++axis) {
      const int64_t kernel = long_one == axis ? 33 : pick("kernel", {1, 2, 3, 4}, axis);
      const int64_t padding = flag("padding", axis) ? kernel / 2 : 0;
      // With both, a window may lie wholly in the padding.
      const int64_t dilation = padding == 0 && long_one != axis ? pick("dilation", {1, 2}, axis) : 1;
      input.push_back((dilation * (kernel - 1)) + 1 +
                      (long_one == rank + axis ? 70 : pick("more", {0, 1, 4}, axis)));
      call["kernel_size"].push_back(kernel);
      call["stride"].push_back(pick("stride", {1, 2, 3}, axis));
      call["padding"].push_back(padding);
      call["dilation"].push_back(dilation);
    }
    call["self"] = tensor_of(input, 9);
    return call;
  }

  json resizing() {
    const int64_t rank = rank_in_name();
    Sizes input{pick("batch", {1, 2}), pick("channels", {1, 3, 4})};
    json call{{"align_corners", flag("align_corners")}};
    for (const char* name : {"scales", "scales_d", "scales_h", "scales_w", "scale_factors"}) {
      call[name] = nullptr;
    }
    for (int64_t axis = 0; axis < rank; ++axis) {
      input.push_back(pick("input", {1, 2, 5, 8, 13}, axis));
      call["output_size"].push_back(pick("output", {1, 3, 4, 8, 11}, axis));
    }
    call["self"] = call["input"] = tensor_of(input, 9);
    return call;
  }

  json padding() {
    const char* const name = like_.named("pad").isIntList() ? "pad" : "padding";
    Sizes input{pick("batch", {1, 2}), pick("channels", {1, 3})};
    json call{{name, json::array()}};
    for (int64_t axis = 0; 2 * axis < std::ssize(like_.named(name).toIntVector()) && axis < 3; ++axis) {
      const int64_t length = pick("input", {2, 5, 9}, axis);
      input.insert(input.begin() + 2, length);
      for (const char* side : {"before", "after"}) {
        call[name].push_back(std::min(pick(side, {0, 1, 3, 8}, axis), length - 1));
      }
    }
    call["self"] = tensor_of(input, 9);
    return call;
  }

  json attention() {
    const int64_t keys = pick("keys", {1, 7, 64, 130, 1025, 4099});
    const int64_t batch = pick("batch", {1, 2});
    const int64_t key_heads = pick("key heads", {1, 2});
    const int64_t heads = key_heads * pick("group", {1, 3, 4});
    const int64_t queries = keys > 4000   ? 1
                            : keys > 1000 ? pick("queries", {1, 5})
                                          : pick("queries", {1, 5, 33, 64});
    const int64_t width = keys > 4000 ? 64 : pick("width", {8, 40, 64, 96, 128, 256});
    const int64_t mask = pick("mask", {0, 1, 2, 3, 4, 5, 6, 7});
    const json masks{nullptr,
                     nullptr,
                     {{"sizes", {queries, keys}}, {"dtype", "bool"}},
                     {{"sizes", {batch, 1, 1, keys}}, {"dtype", "bool"}},
                     {{"sizes", {batch, 1, queries, keys}}, {"dtype", "bool"}},
                     tensor_of({queries, keys}),
                     tensor_of({1, heads, 1, keys}),
                     tensor_of({batch, heads, queries, keys})};
    return {{"query", tensor_of({batch, heads, queries, width}, 1)},
            {"key", tensor_of({batch, key_heads, keys, width})},
            {"value", tensor_of({batch, key_heads, keys, flag("other width") ? 24 : width})},
            {"attn_mask", masks[mask]},
            {"is_causal", mask == 1},
            {"dropout_p", 0},
            {"scale", flag("scale") ? json(0.2) : json()},
            {"enable_gqa", heads != key_heads}};
  }

  json layer_norm() {
    const int64_t width = pick("width", {5, 32, 130, 1025});
    const Sizes shape = flag("two dimensions") ? Sizes{3, width} : Sizes{width};
    const Sizes rows = flag("batch") ? Sizes{2, pick("rows", {1, 3, 33})} : Sizes{pick("rows", {1, 3, 33})};
    return {{"input", tensor_of(concatenated(rows, shape))},
            {"normalized_shape", shape},
            {"weight", flag("weight") ? tensor_of(shape) : json()},
            {"bias", flag("bias") ? tensor_of(shape) : json()}};
  }

  json group_norm() {
    const int64_t batch = pick("batch", {1, 2, 5});
    const int64_t groups = pick("groups", {1, 2, 8});
    const int64_t channels = groups * pick("channels", {1, 3, 8});
    const Sizes image =
        flag("two dimensions") ? Sizes{3, pick("width", {5, 16, 67})} : Sizes{pick("width", {5, 16, 67})};
    return {{"input", tensor_of(concatenated({batch, channels}, image))},
            {"weight", flag("weight") ? tensor_of({channels}) : json()},
            {"bias", flag("bias") ? tensor_of({channels}) : json()},
            {"num_groups", groups},
            {"group", groups},
            {"N", batch},
            {"C", channels},
            {"HxW", c10::multiply_integers(image)}};
  }

  json product() {
    const int64_t inner = pick("inner", {1, 3, 16, 33, 128, 257, 32'769});
    const auto outer = [&](const char* name) {
      return inner > 257 ? pick(name, {2, 16}) : pick(name, {1, 2, 16, 17, 64, 130});
    };
    const int64_t rows = outer("rows");
    const int64_t columns = outer("columns");
    const bool is_batched =
        is_named("bmm") || ((is_named("matmul") || is_named("linear")) && flag("batched"));
    const Sizes batch = is_batched ? Sizes{inner > 257 ? 1 : pick("batch", {1, 3})} : Sizes();
    const json left = tensor_of(concatenated(batch, {rows, inner}));
    const json right =
        tensor_of(concatenated(is_named("matmul") && flag("shared") ? Sizes() : batch, {inner, columns}));
    const json added{tensor_of({columns}), tensor_of({rows, 1}), tensor_of({rows, columns})};
    return {{"self", is_named("add") ? added[pick("added", {0, 1, 2})] : left},
            {"mat1", left},
            {"batch1", left},
            {"input", left},
            {"mat2", right},
            {"batch2", right},
            {"other", right},
            {"weight", tensor_of({columns, inner})},
            {"bias", is_named("linear") && flag("bias") ? added[0] : json()}};
  }

  json bags() {
    const int64_t rows = pick("rows", {1, 7, 300, 70'001});
    const int64_t count = pick("indices", {1, 9, 130, 1025, 70'001});
    const int64_t bag_count = pick("bags", {1, 3, 33, 259});
    const int64_t mode = pick("mode", {0, 1, 2});
    const bool has_last = flag("last offset");
    Sizes offsets;
    // Bags of unequal lengths, some of them empty.
    for (int64_t bag = 0; bag < bag_count + (has_last ? 1 : 0); ++bag) {
      offsets.push_back(count * bag * bag / (bag_count * bag_count));
    }
    const int64_t width =
        std::max(rows, count) > 2000 ? pick("width", {1, 3}) : pick("width", {1, 16, 67, 1025});
    return {{"weight", tensor_of({rows, width})},
            {"indices", {{"sizes", {count}}, {"dtype", "int64"}, {"range", {0, rows}}}},
            {"offsets", {{"sizes", {offsets.size()}}, {"dtype", "int64"}, {"values", offsets}}},
            {"mode", mode},
            {"scale_grad_by_freq", false},
            {"sparse", false},
            {"per_sample_weights", mode == 0 && flag("weights") ? tensor_of({count}) : json()},
            {"include_last_offset", has_last},
            {"padding_idx", rows - 1}};
  }

 private:
  int64_t pick(const std::string& factor, const Sizes& levels, int64_t axis = 0) {
    std::vector<std::string> names(levels.size());
    std::ranges::transform(levels, names.begin(), [](int64_t level) { return std::to_string(level); });
    return levels[covering_.choose(factor + std::to_string(axis), names)];
  }
  int64_t pick_below(const std::string& factor, int64_t bound) {
    Sizes levels(bound);
    std::iota(levels.begin(), levels.end(), 0);
    return pick(factor, levels);
  }
  bool flag(const std::string& factor, int64_t axis = 0) { return pick(factor, {0, 1}, axis) == 1; }
  bool is_named(const char* part) const { return like_.op.schema().name().find(part) != std::string::npos; }
  int64_t rank_in_name() const { return is_named("3d") ? 3 : is_named("2d") ? 2 : 1; }

  const Call& like_;
  Covering& covering_;
};

}  // namespace

void offer_geometries(Search& search, const Base& base) {
  static const std::map<std::string, json (Geometry::*)()> families = {
      {"convolution", &Geometry::convolution},
      {"pooling", &Geometry::pooling},
      {"resizing", &Geometry::resizing},
      {"padding", &Geometry::padding},
      {"attention", &Geometry::attention},
      {"layer_norm", &Geometry::layer_norm},
      {"group_norm", &Geometry::group_norm},
      {"product", &Geometry::product},
      {"bags", &Geometry::bags}};
  VariantContext& context = search.context;
  if (context.policy.geometry.empty() || context.dtype == at::kBool || !context.policy.allows("sizes")) {
    return;
  }
  Covering covering(context.next_seed(), /*triples=*/true);
  const size_t count = search.by_effort(10, 40, 120);
  for (size_t row = 0; row < count; ++row) {
    const Sample* const sample = context.samples[context.next_seed() % context.samples.size()];
    Geometry geometry(sample->call, covering);
    const json arguments = (geometry.*families.at(context.policy.geometry))();
    Base made{.sample = sample,
              .start = {{.factor = Factor::geometry, .seed = context.next_seed(), .value = arguments.dump()}},
              .uses = base.uses};
    const bool has_run = search.offer(made, {});
    covering.end_row(has_run);
    const Call call = search.call_of(made, {}).value();
    if (has_run && call.largest() < kLeastPeriodic) {
      if (call.named("attn_mask").isTensor()) {
        search.offer(made, {search.values("masked_row")});
      }
      offer_row(search, made);
    }
  }
}

}  // namespace conform
