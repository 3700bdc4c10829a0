#pragma once

#include "cli/options/arguments.h"

/// The file of --config; schemas/config.schema.json describes it. Both throw InputError with the position.
namespace conform {

inline constexpr int kConfigFormat = 1;

/// Fills in what the flags left open. Every key is checked, also one that a flag overrides.
void read_config(Arguments& arguments);

/// Checks the config's names against the catalog, which can be loaded only once the config is read, and gives
/// the cases their skips and timeouts.
void apply_config(const Arguments& arguments, Catalog& catalog);

}  // namespace conform
