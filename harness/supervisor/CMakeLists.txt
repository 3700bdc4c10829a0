add_library(conform_supervisor STATIC
  answers.cpp
  case_runner.cpp
  channel.cpp
  corpus_cache.cpp
  elf_file.cpp
  event_loop.cpp
  host.cpp
  journal.cpp
  lanes.cpp
  library_version.cpp
  load_diagnosis.cpp
  operator_ledger.cpp
  operator_runner.cpp
  options.cpp
  posix.cpp
  processes.cpp
  ranks.cpp
  result_book.cpp
  stack.cpp
  supervisor.cpp
  worker.cpp)
target_link_libraries(conform_supervisor PUBLIC conform_model)
openreg_own_headers(conform_supervisor)

openreg_compile_together(conform_supervisor)
