include(Embed)

add_library(conform_reports STATIC
  comparison.cpp
  escape.cpp
  failure.cpp
  files.cpp
  html.cpp
  junit.cpp
  markdown.cpp
  reports.cpp
  tables.cpp
  tally.cpp
  terminal.cpp
  test_status.cpp)
target_link_libraries(conform_reports PUBLIC conform_model)
openreg_embed(conform_reports kReportStyle report.css)

openreg_stage_data(${PROJECT_SOURCE_DIR}/schemas)
