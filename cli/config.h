#pragma once

#include "cli/arguments.h"

/// The file of --config; schemas/config.schema.json describes it. Both throw InputError with the position.
namespace conform {

inline constexpr int kConfigFormat = 1;

/// Fills in what the flags left open. Every key is checked, also one that a flag overrides.
void read_config(Arguments& arguments);

/// Checks the config's names against the catalog, which can be loaded only once the config is read.
void check_config(const Arguments& arguments, const Catalog& catalog);

}  // namespace conform
