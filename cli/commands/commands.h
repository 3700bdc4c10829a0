#pragma once

#include "cli/options/arguments.h"
#include "harness/catalog/catalog.h"
#include "harness/supervisor/sample_cache.h"

/// The subcommands. Each returns the exit code, or throws InputError or HarnessError.
namespace conform {

int run_command(Arguments arguments);
int doctor_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int baseline_command(const Arguments& arguments);
int merge_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);
int record_command(const Arguments& arguments);
int shadow_command(Arguments arguments);
int next_command(const Arguments& arguments);
int new_command(const Arguments& arguments);
int schema_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int explain_command(const Arguments& arguments);

/// The built-in cases, those of --cases and those of the recorded calls.
Catalog catalog_for(const Arguments& arguments, SampleSets samples = {});

/// With its identity, selection, policy and requirements.
Run blank_run(const Arguments& arguments, const Catalog& catalog);

std::string note_on_unread_file(const std::string& file);

/// The recorded calls that the selection reaches. It records what the cache lacks.
SampleSets samples_for(const Arguments& arguments, SampleCache& cache);

/// Writes the reports and prints the summary. Returns the exit code.
int publish(const Run& run, const std::filesystem::path& folder);

}  // namespace conform
