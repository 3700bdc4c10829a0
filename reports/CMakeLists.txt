include(Embed)

openreg_add_part(conform_reports STATIC)
target_link_libraries(conform_reports PUBLIC conform_gate)
openreg_embed(conform_reports kBadge html/badge.svg)
openreg_embed(conform_reports kComparisonPage html/comparison.html)
openreg_embed(conform_reports kComparisonScript html/comparison.js)
openreg_embed(conform_reports kPageHead html/head.html)
openreg_embed(conform_reports kPageScript html/page.js)
openreg_embed(conform_reports kPageStyle html/page.css)
openreg_embed(conform_reports kRunPage html/run.html)
openreg_embed(conform_reports kRunScript html/run.js)

openreg_stage_data(${PROJECT_SOURCE_DIR}/schemas)
