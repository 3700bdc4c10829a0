include(Embed)

add_library(conform_reports STATIC
  comparison.cpp
  escape.cpp
  failure.cpp
  files.cpp
  html/badge.cpp
  html/case_data.cpp
  html/comparison_page.cpp
  html/failures.cpp
  html/markup.cpp
  html/overview.cpp
  html/run_page.cpp
  html/workloads.cpp
  junit.cpp
  markdown.cpp
  reports.cpp
  tables.cpp
  tally.cpp
  terminal.cpp
  test_status.cpp)
target_link_libraries(conform_reports PUBLIC conform_model)
openreg_own_headers(conform_reports)
openreg_embed(conform_reports kBadge html/badge.svg)
openreg_embed(conform_reports kComparisonPage html/comparison.html)
openreg_embed(conform_reports kComparisonScript html/comparison.js)
openreg_embed(conform_reports kPageHead html/head.html)
openreg_embed(conform_reports kPageScript html/page.js)
openreg_embed(conform_reports kPageStyle html/page.css)
openreg_embed(conform_reports kRunPage html/run.html)
openreg_embed(conform_reports kRunScript html/run.js)

openreg_stage_data(${PROJECT_SOURCE_DIR}/schemas)

openreg_compile_together(conform_reports)
