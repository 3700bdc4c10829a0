#pragma once

#include "cli/arguments.h"
#include "harness/model/catalog.h"

/// The verbs. Each returns the exit code, or throws InputError or HarnessError.
namespace conform {

int run_command(const Arguments& arguments);
int doctor_command(const Arguments& arguments);
int report_command(const Arguments& arguments);
int list_command(const Arguments& arguments);
int explain_command(const Arguments& arguments);

/// The built-in cases, those of --cases and those of the recorded calls.
Catalog catalog_for(const Arguments& arguments, Corpus corpus = {});

}  // namespace conform
