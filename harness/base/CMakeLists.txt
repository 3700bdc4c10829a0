openreg_add_part(conform_base STATIC)
target_link_libraries(conform_base PUBLIC nlohmann_json::nlohmann_json)
target_include_directories(conform_base SYSTEM PRIVATE ${OPENREG_RAPIDJSON_DIR})
