#pragma once

#include "cli/commands/output_folder.h"
#include "cli/options/arguments.h"
#include "harness/supervisor/journal.h"

/// What --resume and --rerun-failed take from the output folder. Both throw InputError.
namespace conform {

/// Empty when there is nothing to resume. `run` is the one about to start, whose plan must be the same.
/// It gets a note if other flags differ.
EarlierTry earlier_try(const OutputFolder& folder, Run& run);

/// Narrows the selection to what the folder's report did not pass, and sets that report aside. Returns notes
/// for the verdict.
std::vector<std::string> select_failed(const OutputFolder& folder, Arguments& arguments);

}  // namespace conform
