#include "harness/catalog/arithmetic.h"

#include <algorithm>
#include <array>

#include "harness/base/text.h"

namespace conform {
namespace {

using Format = std::pair<const char*, int>;

constexpr std::array<Format, 6> kFormats{{{"float32", kFullPrecision},
                                          {"bfloat16x3", 15},
                                          {"hf32", 11},
                                          {"tf32", 10},
                                          {"float16", 10},
                                          {"bfloat16", kLeastPrecision}}};

int read_bits(const JsonValue& precision, Product product) {
  const std::optional<JsonValue> value = precision.find(key_of(product));
  if (!value) {
    return kFullPrecision;
  }
  if (!value->is_integer()) {
    return std::ranges::find(kFormats, value->text(), &Format::first)->second;
  }
  if (value->integer() < kLeastPrecision || value->integer() > kFullPrecision) {
    value->fail("expected from " + std::to_string(kLeastPrecision) + " to " + std::to_string(kFullPrecision) +
                " fraction bits");
  }
  return static_cast<int>(value->integer());
}

}  // namespace

std::string Arithmetic::describe() const {
  std::vector<std::string> parts;
  for (const Product product : {Product::matrix, Product::convolution}) {
    if (bits(product) < kFullPrecision) {
      const nlohmann::json value = precision_value(bits(product));
      parts.push_back((value.is_string() ? value.get<std::string>() : value.dump() + "-bit") + " " +
                      key_of(product));
    }
  }
  if (flushes_subnormals) {
    parts.emplace_back("subnormal numbers flushed");
  }
  return join(parts, ", ");
}

Shape arithmetic_shape() {
  using namespace shape;
  std::vector<std::string> words(kFormats.size());
  std::ranges::transform(kFormats, words.begin(), &Format::first);
  const Shape bits = either(word("precision", words), &JsonValue::is_integer,
                            integer().with({{"minimum", kLeastPrecision}, {"maximum", kFullPrecision}}));
  return object(
      {{key_of(Product::matrix), bits,
        "What the operands of float32 matrix products are rounded to: a format, or 7 to 23 fraction bits."},
       {key_of(Product::convolution), bits, "The same for convolutions."},
       {"subnormals", word("treatment of subnormal numbers", {"kept", "flushed"}),
        "Whether subnormal numbers become zero."}});
}

Arithmetic read_arithmetic(const JsonValue& precision) {
  const std::optional<JsonValue> subnormals = precision.find("subnormals");
  return {.products = read_bits(precision, Product::matrix),
          .convolutions = read_bits(precision, Product::convolution),
          .flushes_subnormals = subnormals && subnormals->text() == "flushed"};
}

const char* key_of(Product product) { return product == Product::matrix ? "products" : "convolutions"; }

std::string precision_case(Product product) { return std::string("precision.") + key_of(product); }

nlohmann::json precision_value(int bits) {
  const auto* const named = std::ranges::find(kFormats, bits, &Format::second);
  return named == kFormats.end() ? nlohmann::json(bits) : nlohmann::json(named->first);
}

std::set<Product> products_of(std::string_view name) {
  const std::string_view own = name.substr(0, name.find('.')).substr(name.rfind(':') + 1);
  const auto has = [&](std::string_view part) { return own.find(part) != std::string_view::npos; };
  // cuDNN's switch for convolutions covers its recurrent layers.
  if (has("lstm") || has("gru") || has("rnn")) {
    return {Product::matrix, Product::convolution};
  }
  if (has("conv") && !has("convert")) {
    return {Product::convolution};
  }
  const std::string_view family = own.substr(0, own.find_last_not_of('_') + 1);
  const bool is_matrix = family.ends_with("mm") || family.ends_with("mv") || family.ends_with("dot") ||
                         has("addmm") || has("matmul") || has("attention") || has("einsum") ||
                         (has("linear") && !has("upsample"));
  return is_matrix ? std::set{Product::matrix} : std::set<Product>();
}

}  // namespace conform
