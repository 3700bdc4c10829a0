#pragma once

#include "cli/options/arguments.h"
#include "harness/base/json_shape.h"

/// The file of --config. The functions throw InputError with the position.
namespace conform {

inline constexpr int kConfigFormat = 1;

Shape config_shape();

/// Fills in what the flags left open. Every key is checked, also one that a flag overrides.
void read_config(Arguments& arguments);

/// Checks the config's names against the catalog, which can be loaded only once the config is read, and gives
/// the cases their skips and timeouts.
void apply_config(const Arguments& arguments, Catalog& catalog);

}  // namespace conform
